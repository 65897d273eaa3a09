"""Every workload with its own command, variables and files, in the image, against real Kafka and S3."""

import json
import os
import time
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import accumulate

import pytest

from fieldcast.issuing.manifests import published
from fieldcast.nwp.runs import available_runs
from fieldcast.nwp.stored import stored_runs
from fieldcast.store.opening import store_at
from fieldcast_services.diagnosis.variables import known_variables
from fieldcast_services.runtime.catalogue import SERVICES, SINKS
from infra.checks.containers import client, new_address
from infra.checks.manifests import COMPONENTS, controllers, of_kind, output, render, selects
from infra.checks.scraping import Prometheus
from infra.checks.workloads import from_compose, from_kubernetes
from infra.processes import LOOPBACK, wait_for
from infra.servers import BUCKET, USER, Kafka, SeaweedFs
from infra.stack import REPOSITORY, Stack
from tests.nwp import made_grib
from tests.servers import point_at
from tests.services import wire
from tests.services.feeding import Feed, init_time, move_to_bucket
from tests.standin import StandIn

TOKEN = "a-token-for-this-check"
QUICK = {"FIELDCAST_CHECK_INTERVAL": "2s"}
"""So that a run is found, and shown by the monitor, without a wait of 30 s."""


def feed_in(folder):
    """Enough history to train on, and a few runs to come."""
    return Feed(folder / "hills", days=24, leads=24, history=16)


def runs_published(store):
    return {key.init_time for key in published(store, "hills", None, datetime.now(UTC))}


def regions_served(address, token):
    assert client.get(f"{address}/v1/regions").status_code == 401
    return client.get(f"{address}/v1/regions", headers={"Authorization": f"Bearer {token}"}).text


def behind(service, pods):
    """Return the address of the pod and port to which a Service leads."""
    (pod,) = (pod for pod in pods if selects({"matchLabels": service["spec"]["selector"]}, pod.workload.labels))
    return pod.url(service["spec"]["ports"][0]["targetPort"])


def wait_for_runs(store, runs, pods):
    """Meanwhile no pod may fail its liveness probe, however busy it is."""

    def done():
        assert [pod.id for pod in pods.values() if not pod.passes("liveness")] == []
        return runs_published(store) >= {*runs}

    wait_for(done, "the forecasts", seconds=240, every=0.5)


def deploy(node, objects, workloads):
    """Start the Deployments. Until the Job has made the topics, they must be alive and not ready."""
    pods = {name: node.start(workloads[name]) for name in of_kind(objects, "Deployment")}
    for pod in pods.values():
        pod.wait_for_probe("startup")
    assert not any(pods[name].passes("readiness") for name in SERVICES)
    node.start(workloads["topics"]).finish()
    for pod in pods.values():
        pod.wait_for_probe("readiness")
    return pods


def test_dev_publishes_with_its_own_kafka_and_s3(node, tmp_path, monkeypatch):
    node.hosts |= {"kafka": new_address(), "s3": new_address()}
    secrets = {
        "kafka": {"username": "someone", "password": "a-password"},
        "s3": {"access-key": "a-key", "secret-key": "a-secret"},
        "api": {"token": TOKEN},
    }
    plain = render("dev")
    servers = [node.start(from_kubernetes(plain, secrets)[name]) for name in node.hosts]
    for server in servers:
        server.wait_for_probe("readiness")
        if server.workload.post_start:
            server.execute(*server.workload.post_start)
    endpoint = behind(of_kind(plain, "Service")["s3"], servers)
    assert client.get(f"{endpoint}/{BUCKET}").status_code == 403
    keys = {"FIELDCAST_S3_ACCESS_KEY": "a-key", "FIELDCAST_S3_SECRET_KEY": "a-secret"}
    point_at(monkeypatch, (), keys | {"FIELDCAST_S3_ENDPOINT": endpoint})
    region = move_to_bucket((feed := feed_in(tmp_path)).file, f"s3://{BUCKET}/inputs", tmp_path / "hills.toml")

    objects = render("dev", regions=[region])
    workloads = from_kubernetes(objects, secrets)
    pods = deploy(node, objects, workloads)

    wait_for_runs(store_at(workloads["api"].variables["FIELDCAST_STORE"]), feed.arrived[-1:], pods)
    api = behind(of_kind(objects, "Service")["api"], pods.values())
    wait_for(lambda: "hills" in regions_served(api, TOKEN), "the API to list the region", seconds=30)
    pods["trainer"].send("STOP")
    assert not pods["trainer"].passes("liveness")


@pytest.fixture
def production(kafka_server, s3_server, certificates, receivers, request, monkeypatch):
    """Renders the overlay with what docs/deploying.md has a user fill in. Both servers are reached by TLS."""
    point_at(monkeypatch, (), kafka_server.environment | s3_server.environment)
    settings = QUICK | {
        "FIELDCAST_KAFKA_SERVERS": f"{LOOPBACK}:{kafka_server.tls_port}",
        "FIELDCAST_KAFKA_CA_FILE": "/certificates/kafka-ca.pem",
        "FIELDCAST_STORE": f"s3://{BUCKET}/{request.node.name}",
        "FIELDCAST_S3_ENDPOINT": f"https://{LOOPBACK}:{s3_server.tls_port}",
        "FIELDCAST_S3_CA_FILE": "/certificates/s3-ca.pem",
        **{name: value for name, value in receivers.items() if "SENSLOG" in name and "PASSWORD" not in name},
    }
    secrets = {
        "kafka": {"username": USER, "password": kafka_server.password},
        "s3": {"access-key": USER, "secret-key": s3_server.secret},
        "api": {"token": TOKEN},
        "certificates": dict.fromkeys(("kafka-ca.pem", "s3-ca.pem"), (certificates / "ca.pem").read_text()),
        "senslog": {"password": receivers["FIELDCAST_SENSLOG_PASSWORD"]},
        "webhook": {"url": receivers["FIELDCAST_WEBHOOK_URL"], "secret": receivers["FIELDCAST_WEBHOOK_SECRET"]},
    }

    def rendered(components, regions, **more):
        objects = render("production", components, settings | more, regions)
        return objects, from_kubernetes(objects, secrets), store_at(settings["FIELDCAST_STORE"])

    return rendered


def roll(node, deployment, old):
    """Replace a pod in the order of its Deployment's strategy."""
    recreate = deployment["spec"].get("strategy", {}).get("type") == "Recreate"
    if recreate:
        old.terminate()
    (new := node.start(old.workload)).wait_for_probe("readiness")
    if not recreate:
        old.terminate()
    return new


def test_production_publishes_is_watched_and_loses_no_run_in_an_update(production, node, tmp_path, request):
    feed, inputs = feed_in(tmp_path), f"s3://{BUCKET}/inputs"
    region = move_to_bucket(feed.file, inputs, tmp_path / "hills.toml")
    objects, workloads, store = production({*COMPONENTS} - {"gpu", "backfill"}, [region])
    pods, runs = deploy(node, objects, workloads), feed.arrived[-1:]
    prometheus = Prometheus(tmp_path, of_kind(objects, "PodMonitor")["fieldcast"], pods.values())
    request.addfinalizer(prometheus.kill)
    prometheus.launch()

    wait_for_runs(store, runs, pods)
    api = behind(of_kind(objects, "Service")["api"], pods.values())
    wait_for(lambda: "hills" in regions_served(api, TOKEN), "the API to list the region", seconds=30)
    wait_for(lambda: prometheus.query('fieldcast_live_mae{service="monitor"}'), "a scrape of the forecast", seconds=30)
    time.sleep(3)
    assert prometheus.unanswered() == []
    assert {series["service"] for series in prometheus.query("up == 1")} == pods.keys()
    prometheus.kill()
    for name, scaled in of_kind(objects, "ScaledObject").items():
        watched = scaled["spec"]["triggers"][0]["metadata"]
        offsets = wire.on_bus(lambda bus, group=watched["consumerGroup"]: bus.admin.list_consumer_group_offsets(group))
        assert {partition.topic for partition in offsets} == {watched["topic"]}
        assert watched["consumerGroup"].endswith(scaled["spec"]["scaleTargetRef"]["name"])
        assert watched["bootstrapServersFromEnv"] in workloads[name].variables

    for name in (*SERVICES, "api"):
        run = feed.waiting.pop(0)
        store_at(inputs).create(f"grib/{run.name}", run.read_bytes())
        runs.append(init_time(run))
        pods[name] = roll(node, controllers(objects)[name], pods[name])
        # The catch-up after a restart reaches back two days, and so two of these daily runs.
        wait_for_runs(store, runs[:-1], pods)
    wait_for_runs(store, runs, pods)
    assert "ok    hills model" in pods["monitor"].execute("fieldcast", "doctor")
    assert "BEHIND" not in pods["monitor"].execute("fieldcast", "status")
    assert pods["monitor"].execute("fieldcast", "dead-letters", "list") == ""


def test_the_shards_of_the_backfill_job_store_each_run_once(production, node, tmp_path):
    start = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=3)
    region = made_grib.region_at(tmp_path, [(49.1, 16.6)], leads=6)
    (file := tmp_path / "one.toml").write_text(
        f'name = "{region.name}"\nforecast = {{ source = "gfs", leads = 6 }}\n'
        f'stations.path = "s3://{BUCKET}/stations.csv"'
    )
    store_at(f"s3://{BUCKET}").create("stations.csv", region.stations.path.read_bytes())
    with StandIn() as archive:
        for number in range(17):
            made_grib.publish(archive, range(1, 7), start + timedelta(hours=6 * number))
        runs = available_runs(region, datetime.now(UTC), start)
        own = {"BACKFILL_REGION": file.name, "BACKFILL_FROM": f"{start:%F}", "FIELDCAST_GFS_MIRRORS": archive.url}
        objects, workloads, store = production(["backfill"], [file], **own)
        job, counts = workloads["backfill"], []
        for index in range(controllers(objects)["backfill"]["spec"]["completions"]):
            node.start(replace(job, variables=job.variables | {"JOB_COMPLETION_INDEX": str(index)})).finish()
            counts.append(len(stored := stored_runs(region, store, None, runs[-1])))
    assert counts == [*accumulate(len(runs[index::4]) for index in range(4))]
    assert [run.init_time for run in stored] == runs


def test_a_wrong_flag_or_probe_is_noticed(production, node):
    api = production([], [])[1]["api"]
    with pytest.raises(ChildProcessError, match="No such option"):
        node.start(replace(api, arguments=[*api.arguments, "--prot", "80"])).wait_for_probe("startup")
    closed = node.start(replace(api, variables=api.variables | {"FIELDCAST_MONITOR_HOST": ""}))
    closed.wait_until(lambda: '"ready"' in closed.log.read_text(), "start of the API")
    assert not closed.passes("startup")


def test_compose_publishes(node, receivers, tmp_path, monkeypatch):
    feed, variables = feed_in(tmp_path / "regions"), Stack(tmp_path).variables()
    given = variables | receivers | {"STACK_REGIONS": str(tmp_path / "regions"), "COMPOSE_PROFILES": ",".join(SINKS)}
    command = ["docker-compose", "--file", REPOSITORY / "docker-compose.yml", "--env-file", tmp_path / ".env", "config"]
    workloads = from_compose(json.loads(output(*command, "--format=json", env=os.environ | given)))
    kafka, s3 = workloads.pop("kafka"), workloads.pop("s3")
    assert {name for each in workloads.values() for name in each.variables} <= known_variables()
    assert workloads.keys() == {*SERVICES, *SINKS, "api", "topics"}

    # These two are set up by their images' start scripts, so others stand at their addresses, with their credentials.
    node.hosts |= {"kafka": LOOPBACK, "s3": LOOPBACK}
    port = int(kafka.variables["KAFKA_ADVERTISED_LISTENERS"].partition("kafka:")[2].partition(",")[0])
    servers = (
        Kafka(tmp_path / "kafka", variables["FIELDCAST_KAFKA_PASSWORD"], port),
        SeaweedFs(tmp_path / "s3", s3.variables["AWS_SECRET_ACCESS_KEY"], s3.ports["published"]),
    )
    with ExitStack() as started:
        for server in servers:
            started.callback(server.kill)
            server.start()
        node.start(workloads.pop("topics")).finish()
        containers = {name: node.start(workload) for name, workload in workloads.items()}
        point_at(monkeypatch, (), servers[1].environment)
        wait_for(lambda: feed.arrived[-1] in runs_published(store_at(variables["FIELDCAST_STORE"])), "a forecast")
        for container in containers.values():
            container.wait_for_probe("readiness")
        api, token = containers["api"].url("published"), variables["FIELDCAST_API_TOKEN"]
        wait_for(lambda: "hills" in regions_served(api, token), "the API to list the region", seconds=30)
