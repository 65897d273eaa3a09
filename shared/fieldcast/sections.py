"""The parts that the region file's sections are made of."""

import re
from datetime import timedelta
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin
from zoneinfo import available_timezones

import pandas as pd
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from fieldcast.store.bucket_files import in_bucket
from fieldcast.variables import VARIABLES

MAX_WAIT = timedelta(days=30)


def suggestion(word: str, known: list[str]) -> str:
    """Return the end of an error message: the nearest known word, or all of them."""
    nearest = get_close_matches(word.lower(), known, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(known)}"


class Section(BaseModel):
    """A table of the region file. An unknown key is an error that suggests the right one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _keys_are_known(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'; {suggestion(key, list(cls.model_fields))}")
        return given

    @model_validator(mode="before")
    @classmethod
    def _keywords_take_any_case(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return given | {
            key: given[key].lower()
            for key, field in cls.model_fields.items()
            if isinstance(given.get(key), str)
            and Literal in map(get_origin, (field.annotation, *get_args(field.annotation)))
        }


def _beside_region_file(path: Path, info: ValidationInfo) -> Path:
    if min(str(path)) < " ":
        raise ValueError(f"TOML has read a backslash in {str(path)!r} as an escape; write it with forward slashes")
    folder: Path = (info.context or {}).get("folder", Path())
    return path if in_bucket(path) else folder / path.expanduser()


def _duration(given: Any) -> Any:
    # pandas reads a bare number as nanoseconds, and pydantic as seconds; the user meant neither.
    if isinstance(given, int | float) or (isinstance(given, str) and not any(map(str.isalpha, given))):
        raise ValueError(f'{given} has no unit; write it like "4h" or "90min"')
    if not isinstance(given, str):
        return given
    # pandas wants days as "D", and every other unit in lower case.
    return pd.Timedelta(given if given[0] == "P" else re.sub(r"(?<![a-z])d(?![a-z])", "D", given.lower()))


def _wait(wait: timedelta) -> timedelta:
    if wait > MAX_WAIT:
        raise ValueError(f'the limit is {MAX_WAIT.days} days; write it like "4h" or "90min"')
    return wait


def _variable(name: str) -> str:
    if name not in VARIABLES:
        raise ValueError(f"unknown variable '{name}'; {suggestion(name, list(VARIABLES))}")
    return name


@cache
def time_zone(name: str) -> str:
    """Return a zone's IANA name as it is spelt."""
    zones = {zone.lower(): zone for zone in available_timezones()}
    if name.lower() not in zones:
        nearest = get_close_matches(name, zones.values(), n=1) or ["Europe/Prague"]
        raise ValueError(f"unknown time zone '{name}'; give an IANA name such as '{nearest[0]}'")
    return zones[name.lower()]


RegionPath = Annotated[Path, AfterValidator(_beside_region_file)]
Duration = Annotated[timedelta, BeforeValidator(_duration), Field(ge=timedelta(0))]
Wait = Annotated[Duration, AfterValidator(_wait)]
"""How long a run or a reading takes to arrive."""
VariableName = Annotated[str, BeforeValidator(lambda name: str(name).lower()), AfterValidator(_variable)]
TimeZone = Annotated[str, AfterValidator(time_zone)]
