"""Print the first hour of each new forecast. Needs only aiokafka; docs/subscribing.md explains the rest."""

import asyncio
import json
from os import environ

import aiokafka.helpers


async def main():
    async with aiokafka.AIOKafkaConsumer(
        environ.get("FIELDCAST_KAFKA_PREFIX", "") + "fieldcast.forecasts.v1",
        bootstrap_servers=environ["FIELDCAST_KAFKA_SERVERS"].split(","),
        security_protocol="SASL_PLAINTEXT" if environ.get("FIELDCAST_KAFKA_TLS") == "false" else "SASL_SSL",
        ssl_context=aiokafka.helpers.create_ssl_context(cafile=environ.get("FIELDCAST_KAFKA_CA_FILE")),
        sasl_plain_username=environ["FIELDCAST_KAFKA_USERNAME"],
        sasl_plain_password=environ["FIELDCAST_KAFKA_PASSWORD"],
        auto_offset_reset="earliest",
    ) as consumer:
        async for record in consumer:
            forecast = json.loads(record.value)
            print(forecast["region"], forecast["valid_times"][0], "simulated" if forecast["simulated"] else "")
            for series in forecast["station_values"] or []:
                print(" ", series["station"], series["value"][0], forecast["units"][series["variable"]], flush=True)


asyncio.run(main())
