"""What a column's heading says: a name, and perhaps a unit or a time zone."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from fieldcast.tables.settings import fixed_zone
from fieldcast.tables.units import is_unit

MAX_HEADING_CHARACTERS = 300
# Remarks that change nothing about the quantity: a logger's serial number, a sensor's height, "average".
_IDLE_NOTE = re.compile(r"(?i)\W*|.*S/N.*|[\d.]+ ?m|a?m?sl|avg|average|mean|smp|tot|total|sum")


def snake(text: str) -> str:
    """Return text in lower case, with one underscore between its words."""
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


@lru_cache(maxsize=4096)
def squash(text: str) -> str:
    """Return text without case, spaces or punctuation, as names are compared."""
    return snake(text).replace("_", "")


@dataclass(frozen=True)
class Heading:
    """`Air temp (north) [°F]` has the name `airtemp`, the key `airtempnorth` and two notes."""

    text: str
    name: str
    notes: tuple[str, ...]

    @property
    def remarks(self) -> list[str]:
        """The notes that are no known unit or zone, and may change what the column means."""
        return [note for note in self.notes if not (is_unit(note) or fixed_zone(note) or _IDLE_NOTE.fullmatch(note))]

    @property
    def without_notes(self) -> str:
        """The text before any bracket."""
        return re.split(r"[(\[]", self.text)[0].strip()

    @property
    def key(self) -> str:
        """The name with its remarks."""
        return self.name + squash(" ".join(self.remarks))


@lru_cache(maxsize=4096)
def parse_heading(text: str, below: str = "") -> Heading:
    """Return the parts of a header cell, and of the cell below it in a row of units."""
    text = " ".join(text.split())
    name, *notes = re.split(r"[(\[,]", unicodedata.normalize("NFKC", text[:MAX_HEADING_CHARACTERS].replace("º", "°")))
    words = list(re.finditer(r"[^\s_]+", name))
    # A unit or zone may also end the name: wind_speed_km_h, Temp °F, time_utc.
    for word in words[1:][-2:]:
        if is_unit(tail := name[word.start() :]) or (tail[0].isalpha() and fixed_zone(tail)):
            name, notes = name[: word.start()], [tail, *notes]
            break
    return Heading(text, squash(name), tuple(filter(None, (note.strip(" )]") for note in (*notes, below)))))
