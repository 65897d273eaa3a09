"""station-feeder: stores what the region's stations have reported since the last poll."""

from fieldcast.stations.history import poll
from fieldcast_schemas.base import Message
from fieldcast_schemas.messages import ObservationsReady, PollDue
from fieldcast_services.context import Context


def handle(message: PollDue, context: Context) -> list[Message]:
    """Poll every source. Redelivery is harmless: a reading that is already stored is not stored again."""
    done = poll(context.region(message.region), context.store, message.time, keep_going=True)
    ready = ObservationsReady(
        region=message.region, polled_at=message.time, new_readings=done.new_readings, failures=done.failures
    )
    return [ready]
