"""How the services and `fieldcast run` keep time, and where they are watched."""

import os
from datetime import datetime, timedelta
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from fieldcast.common.environment import Environment
from fieldcast.common.times import as_utc
from fieldcast.errors import InputError
from fieldcast.sections import Duration
from fieldcast_schemas.topics import RETENTION


def _outlasts_topics(retention: timedelta) -> timedelta:
    if retention <= RETENTION:
        raise ValueError(f"must be over the topics' {RETENTION.days} days, or their messages would name deleted maps")
    return retention


Period = Annotated[Duration, Field(gt=timedelta(0))]


class RuntimeSettings(Environment):
    """docs/services.md describes each of these."""

    check_interval: Period = timedelta(seconds=30)
    poll_interval: Period = timedelta(minutes=5)
    poll_grace: Duration = timedelta(minutes=7)
    training_grace: Duration = timedelta(minutes=15)
    catch_up: Duration = timedelta(hours=48)
    issue_from: Annotated[datetime, BeforeValidator(as_utc)] | None = None
    map_retention: Annotated[Duration, AfterValidator(_outlasts_topics)] = timedelta(days=14)

    session_timeout: Period = timedelta(seconds=30)
    job_timeout: Period = timedelta(hours=2)
    shutdown_grace: Duration = timedelta(seconds=20)

    monitor_host: str = "127.0.0.1"
    monitor_port: int | None = Field(default=None, ge=1, le=65535)
    log_level: Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)] = "INFO"


def shared_location(store: object) -> str:
    """Return the services' store. The usual default, a folder here, would give each service one of its own."""
    if not (location := store or os.environ.get("FIELDCAST_STORE")):
        raise InputError("Services share one store: set FIELDCAST_STORE or --store, like s3://bucket/prefix.")
    return str(location)
