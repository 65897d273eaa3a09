"""A check returns what it found in order, or raises with the remedy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from fieldcast.errors import FieldcastError
from fieldcast_services.runtime.logs import cause_of


class ConcernError(FieldcastError):
    """Forecasts still come, but someone should look."""


@dataclass(frozen=True)
class Finding:
    """The outcome of one check."""

    level: Literal["ok", "warn", "FAIL"]
    subject: str
    text: str

    def __str__(self) -> str:
        return f"{self.level:5} {self.subject}: {self.text}"


def finding(subject: str, check: Callable[[], str]) -> Finding:
    """Run a check. No failure keeps the next one from running."""
    try:
        return Finding("ok", subject, check())
    except Exception as error:
        return Finding("warn" if isinstance(error, ConcernError) else "FAIL", subject, cause_of(error))
