"""The region file's keys for what a table does not say itself."""

import re
from datetime import timedelta, timezone, tzinfo
from typing import Annotated, ClassVar, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, TypeAdapter, model_validator

from fieldcast.sections import Section, TimeZone, suggestion
from fieldcast.variables import VARIABLES

OFFSET = r"(?:Z|(?:UTC|GMT)?\s*(?P<sign>[+-])(?P<hours>0?\d|1[0-4])(?::?(?P<minutes>[0-5]\d))?|UTC|GMT)"


def fixed_zone(text: str) -> timezone | None:
    """Return the zone that text such as `Z`, `+0100` or `GMT-04:00` names, or None."""
    if not (match := re.fullmatch(OFFSET, text.strip().upper().replace("−", "-"))):
        return None
    offset = timedelta(hours=int(match["hours"] or 0), minutes=int(match["minutes"] or 0))
    return timezone(-offset if match["sign"] == "-" else offset)


def _zone_name(name: str) -> str:
    return name if fixed_zone(name) else TypeAdapter(TimeZone).validate_python(name)


class TableSettings(Section):
    """How to read a table. A key that is given wins over the table's header."""

    roles: ClassVar[tuple[str, ...]] = ("station", "init_time", "valid_time", *VARIABLES)
    """What `columns` and `units` may name."""

    columns: dict[str, str] = {}
    """An empty heading leaves a role without a column."""
    units: dict[str, str] = {}
    missing: list[str | float] = []
    timezone: Annotated[str, AfterValidator(_zone_name)] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None

    @model_validator(mode="after")
    def _roles_are_known(self) -> Self:
        for name in (*self.columns, *self.units):
            if name not in self.roles:
                raise ValueError(f"unknown name '{name}' in columns or units; {suggestion(name, list(self.roles))}")
        return self

    def zone(self) -> tzinfo | None:
        """Return the zone of times that state none."""
        return (fixed_zone(self.timezone) or ZoneInfo(self.timezone)) if self.timezone else None
