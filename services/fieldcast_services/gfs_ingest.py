"""gfs-ingest: stores a run of GFS, HRRR or a table."""

from fieldcast.nwp.runs import ingest
from fieldcast_schemas.base import Message
from fieldcast_schemas.messages import NwpReady, RunDue
from fieldcast_services.context import Context


def handle(message: RunDue, context: Context) -> list[Message]:
    """Store the run, unless the store has it, and announce it."""
    run = ingest(context.region(message.region), context.store, message.init_time)
    return [NwpReady(**message.model_dump(), run=run)]
