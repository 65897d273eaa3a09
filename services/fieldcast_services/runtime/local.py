"""The stages in one process: each handler's messages go straight to the next."""

from fieldcast.common.progress import progress
from fieldcast_schemas.base import Message
from fieldcast_schemas.messages import ForecastPublished, RunDue
from fieldcast_services import backbone_inference, feature_assembler, gfs_ingest, knn_superres, publisher
from fieldcast_services.context import Context

STAGES = (gfs_ingest, feature_assembler, backbone_inference, knn_superres, publisher)


def run_pipeline(due: RunDue, context: Context) -> ForecastPublished:
    """Take one run from its source to a published forecast."""
    messages: list[Message] = [due]
    for stage in progress(STAGES, "Forecasting"):
        messages = [output for message in messages for output in stage.handle(message, context)]
    return next(message for message in messages if isinstance(message, ForecastPublished))
