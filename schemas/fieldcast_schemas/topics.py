"""The topics, and the key and headers with which a message travels."""

from datetime import timedelta
from urllib.parse import quote

from fieldcast_schemas import messages
from fieldcast_schemas.alerts import Alert
from fieldcast_schemas.base import ForecastMessage, Message

RETENTION = timedelta(days=7)
"""Of every topic but the dead letters, which stay until they are replayed or discarded."""

PUBLIC: tuple[type[Message], ...] = (messages.ForecastPublished, Alert)
INTERNAL: tuple[type[Message], ...] = (
    messages.NwpReady,
    messages.ObservationsReady,
    messages.FeaturesReady,
    messages.StationForecastsReady,
    messages.GridsReady,
)


def key_of(message: Message) -> str:
    """Return the partition key. A region's runs spread over replicas, and meet again at one publisher."""
    if isinstance(message, ForecastMessage) and not isinstance(message, (messages.GridsReady, *PUBLIC)):
        return f"{message.region}/{message.init_time:%Y%m%dT%H%MZ}"
    return message.region


def headers_of(message: Message) -> dict[str, str]:
    """Return the headers that make a message a CloudEvent in binary mode."""
    return {
        "content-type": "application/json",
        "ce_specversion": "1.0",
        "ce_id": message.id,
        "ce_type": message.topic,
        "ce_source": f"/fieldcast/{quote(message.region)}",
    }
