"""Times as users type and read them."""

from datetime import UTC, datetime

from fieldcast.errors import InputError


def as_utc(time: str | datetime) -> datetime:
    """Return an ISO 8601 date or time in UTC. Model runs are named in UTC, so a time with no zone is UTC."""
    if isinstance(time, str):
        try:
            time = datetime.fromisoformat(time.strip().upper())
        except ValueError:
            raise InputError(f"'{time}' is no ISO 8601 time; write it like 2024-04-20 or 2024-04-20T06:00Z.") from None
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def iso(time: datetime) -> str:
    """Return a time as messages and files show it."""
    return f"{as_utc(time):%Y-%m-%dT%H:%M:%SZ}"


def stamp(time: datetime) -> str:
    """Return a time as keys hold it: sortable, and free of colons."""
    return f"{as_utc(time):%Y%m%dT%H%M%SZ}"
