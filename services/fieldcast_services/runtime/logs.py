"""One line per event, with the region and run that it is about, and no secrets."""

import logging
import os
import re
from contextlib import AbstractContextManager
from typing import Any

import structlog
from structlog import contextvars, processors, stdlib

from fieldcast.common.times import iso
from fieldcast.errors import FieldcastError
from fieldcast_schemas.base import ForecastMessage, Message

SECRET_VARIABLE = re.compile(r"(FIELDCAST|AWS)_\w*(PASSWORD|SECRET|TOKEN|SECRET_KEY|API_KEY|SECRET_ACCESS_KEY)")
# Hiding anything shorter would garble ordinary words.
SHORTEST_SECRET = 6

log = structlog.stdlib.get_logger("fieldcast")


def without_secrets(text: str) -> str:
    """Return text in which the value of each secret variable is hidden."""
    for name, value in os.environ.items():
        if len(value) >= SHORTEST_SECRET and SECRET_VARIABLE.fullmatch(name):
            text = text.replace(value, "***")
    return text


def cause_of(error: BaseException) -> str:
    """Return a failure as one line that is safe to store."""
    return without_secrets(str(error) if isinstance(error, FieldcastError) else f"{type(error).__name__}: {error}")


def log_failure(event: str, error: BaseException) -> None:
    """Log a failure, with a traceback only if it is not one that a user can mend."""
    log.error(event, cause=cause_of(error), exc_info=None if isinstance(error, FieldcastError) else error)


def about(message: Message) -> AbstractContextManager[Any]:
    """Return a scope whose log lines name a message's region and run."""
    run = (
        {"run": iso(message.init_time), "issue": iso(message.issue_time)}
        if isinstance(message, ForecastMessage)
        else {}
    )
    return contextvars.bound_contextvars(region=message.region, **run)


def start_logging(level: str, service: str | None = None) -> None:
    """Send all logs to standard error: JSON for a service, else lines for people."""
    named = {"service": service} if service else {}
    shared: list[Any] = [contextvars.merge_contextvars, stdlib.add_log_level, processors.TimeStamper("iso")]
    steps: list[Any] = [
        stdlib.ProcessorFormatter.remove_processors_meta,
        processors.format_exc_info,
        lambda _, __, event: named | {k: without_secrets(v) if isinstance(v, str) else v for k, v in event.items()},
        processors.JSONRenderer() if service else structlog.dev.ConsoleRenderer(colors=False),
    ]
    handler = logging.StreamHandler()
    handler.setFormatter(stdlib.ProcessorFormatter(foreign_pre_chain=shared, processors=steps))
    # Libraries stay at WARNING whatever the level: below it they log addresses and credentials.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("fieldcast").setLevel(level)
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    handler.addFilter(_OncePerPeriod())
    structlog.configure([*shared, stdlib.ProcessorFormatter.wrap_for_formatter], logger_factory=stdlib.LoggerFactory())


class _OncePerPeriod(logging.Filter):
    """aiokafka reports a broker that is down ten times a second."""

    SECONDS = 10

    def __init__(self) -> None:
        super().__init__()
        self._last: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place = record.pathname, record.lineno
        if record.name.startswith("aiokafka"):
            if record.created < self._last.get(place, 0) + self.SECONDS:
                return False
            self._last[place] = record.created
        return True
