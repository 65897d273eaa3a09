"""A table's cells, as text. Each column keeps its distinct texts once, so each is interpreted once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from fieldcast.common.arrays import Ints, Mask
from fieldcast.errors import InputError
from fieldcast.tables.headings import Heading, parse_heading, squash
from fieldcast.tables.settings import TableSettings


@dataclass(frozen=True, eq=False)
class Column:
    """Row i holds `texts[codes[i]]`."""

    heading: Heading
    texts: pd.Index
    codes: Ints

    def text(self, row: int) -> str:
        """Return one cell."""
        return str(self.texts[self.codes[row]])

    def where(self, pattern: str) -> Mask:
        """Return the rows whose whole text matches a pattern, in any letter case."""
        return np.asarray(self.texts.str.fullmatch(pattern, case=False), bool)[self.codes]

    def take(self, rows: Mask | Ints) -> Self:
        """Return some rows, with only the texts that they use."""
        codes = self.codes[rows]
        used = np.zeros(len(self.texts), bool)
        used[codes] = True
        return replace(self, texts=self.texts[used], codes=(np.cumsum(used) - 1).astype(codes.dtype)[codes])

    def joined(self, separator: str, other: "Column") -> Self:
        """Return each cell followed by the other column's, with the notes of both headings."""
        count = len(other.texts)
        codes, pairs = pd.factorize(self.codes.astype(np.int64) * count + other.codes)
        heading = replace(self.heading, notes=self.heading.notes + other.heading.notes)
        texts = self.texts[pairs // count] + separator + other.texts[pairs % count]
        return replace(self, heading=heading, texts=texts, codes=codes)


@dataclass(frozen=True, eq=False)
class Table:
    """The cells below a header, where they came from, and the settings to read them with."""

    name: str
    columns: list[Column]
    lines: Ints
    """Each row's line in the file."""
    settings: TableSettings
    preamble: Sequence[Sequence[str]] = ()
    """The rows above the header."""
    separator: str = ","

    def __len__(self) -> int:
        return len(self.lines)

    def fault(self, row: int | Mask, text: str) -> InputError:
        """Return an error about a row, or about the first of some rows."""
        return InputError(f"{self.name}, line {self.lines[row if isinstance(row, int) else row.argmax()]}: {text}")

    def bad_cell(self, column: Column, rows: Mask, text: str) -> InputError:
        """Return an error that quotes the column's first cell among some rows, and goes on with the text."""
        return self.fault(rows, f"{column.text(int(rows.argmax()))[:80]!r} in column '{column.heading.text}' {text}")

    def lacks(self, role: str, otherwise: str = "") -> InputError:
        """Return the error for a column that is needed and was not found."""
        return InputError(
            f"{self.name} has no column for {role}; its columns are {self._listing()}. "
            f'In the region file, add columns = {{ {role} = "its heading" }}{otherwise}.'
        )

    def take(self, rows: Mask) -> Self:
        """Return some rows."""
        if rows.all():
            return self
        return replace(self, columns=[column.take(rows) for column in self.columns], lines=self.lines[rows])

    def find(self, role: str, aliases: Iterable[str] = ()) -> Column | None:
        """Return the column that the settings give a role, else the one with its name or the earliest alias."""
        if role in self.settings.columns:
            return self._given(role)
        for name in map(squash, (role, *aliases)):
            if found := [column for column in self._free() if column.heading.name == name]:
                return self._only(role, found)
        return None

    def find_quantity(self, role: str, aliases: Iterable[str]) -> Column | None:
        """Like `find`, but a remark makes a heading another quantity, and no alias is preferred to another."""
        if role in self.settings.columns:
            return self._given(role)
        free, names = self._free(), {squash(name) for name in (role, *aliases)}
        exact = [column for column in free if squash(column.heading.text) == squash(role)]
        found = exact or [column for column in free if column.heading.key in names]
        return self._only(role, found) if found else None

    def _free(self) -> list[Column]:
        taken = list(map(self._given, self.settings.columns))
        return [column for column in self.columns if column not in taken]

    def _given(self, role: str) -> Column | None:
        if not self.settings.columns[role]:
            return None
        given = parse_heading(self.settings.columns[role])
        found = (
            [column for column in self.columns if column.heading.text == given.text]
            or [column for column in self.columns if squash(column.heading.text) == squash(given.text)]
            or [column for column in self.columns if column.heading.name == given.name and not given.notes]
        )
        if not found:
            raise InputError(
                f"{self.name} has no column '{given.text}', which `columns` gives for {role}; "
                f"choose from {self._listing()}."
            )
        return self._only(role, found)

    def _only(self, role: str, found: list[Column]) -> Column:
        if len(found) > 1:
            first, second = (column.heading.text for column in found[:2])
            remedy = "Rename one" if first == second else f'Choose with columns = {{ {role} = "{first}" }}'
            raise InputError(f"{self.name}: both '{first}' and '{second}' could be {role}. {remedy}.")
        return found[0]

    def _listing(self) -> str:
        texts = [repr(column.heading.text[:60]) for column in self.columns if column.heading.text]
        return ", ".join(texts[:30] + ["…"] * (len(texts) > 30))
