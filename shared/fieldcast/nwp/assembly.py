"""From a run's decoded messages to one array for each variable."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from fieldcast.common.arrays import Floats
from fieldcast.common.times import iso
from fieldcast.errors import InputError
from fieldcast.nwp.decoding import Cut, Piece
from fieldcast.nwp.request import OROGRAPHY, WIND, Request, exists_at, fields_of
from fieldcast.nwp.windows import per_hour
from fieldcast.variables import VARIABLES, Derived


@dataclass(frozen=True)
class Crop:
    """A run over a region."""

    init_time: datetime
    leads: list[int]
    cut: Cut
    arrays: dict[str, Floats]
    """Each is (lead, y, x), except orography, which is (y, x)."""
    missing_predictors: list[str]
    blanked_cells: dict[str, int]


def assemble(request: Request, init_time: datetime, leads: list[int], pieces: Iterable[Piece]) -> Crop:
    """Stack a run's leads. Pieces at other leads serve only to narrow windows of time."""
    by_field: dict[str, dict[int, Piece]] = defaultdict(dict)
    for piece in pieces:
        by_field[piece.label.name][piece.label.lead] = piece
    cut = _common_cut(init_time, [piece for field in by_field.values() for piece in field.values()])
    stacks = {name: _stack(by_field[name], leads, cut) for name in request.fields if by_field[name].keys() & leads}
    fields = {name: values for name, (values, _) in stacks.items()}
    if cut.winds_follow_grid and cut.grid.proj:
        _turn_winds(fields, cut)
    if ground := by_field[OROGRAPHY]:
        fields[OROGRAPHY] = ground[min(ground)].values
    arrays = {name: _variable(name, fields) for name in request.variables if fields_of([name]) <= fields.keys()}
    gaps = {name for name in request.fields for lead in leads if lead not in by_field[name] and exists_at(name, lead)}
    missing = [name for name in request.variables if name not in arrays or fields_of([name]) & gaps]
    return Crop(init_time, leads, cut, arrays, missing, {name: count for name, (_, count) in stacks.items() if count})


def _common_cut(init_time: datetime, pieces: list[Piece]) -> Cut:
    first = pieces[0]
    for piece in pieces:
        if piece.cut is not first.cut and piece.cut.domain != first.cut.domain:
            raise InputError(
                f"The run of {iso(init_time)} mixes grids: {first.label.name} at lead {first.label.lead} covers "
                f"{first.cut.domain.describe()} in {first.cut.domain.nx} columns, and {piece.label.name} at lead "
                f"{piece.label.lead} covers {piece.cut.domain.describe()} in {piece.cut.domain.nx}; keep one of them."
            )
    return next((piece.cut for piece in pieces if piece.label.name in WIND), first.cut)


def _stack(pieces: dict[int, Piece], leads: list[int], cut: Cut) -> tuple[Floats, int]:
    values, blanked = np.full((len(leads), cut.grid.ny, cut.grid.nx), np.nan, np.float32), 0
    for index, lead in enumerate(leads):
        if lead in pieces:
            values[index], count = per_hour(pieces, lead)
            blanked += count
    return values, blanked


def _turn_winds(fields: dict[str, Floats], cut: Cut) -> None:
    if fields.keys() >= set(WIND):
        angle = cut.grid.north_angle().astype(np.float32)
        cos, sin = np.cos(angle), np.sin(angle)
        # Lead by lead and in place, since these are the largest arrays of an ingest.
        for along_x, along_y in zip(*(fields[name] for name in WIND), strict=True):
            along_x[:], along_y[:] = along_x * cos + along_y * sin, along_y * cos - along_x * sin


def _variable(name: str, fields: dict[str, Floats]) -> Floats:
    source = VARIABLES[name].grib
    return source.formula(*map(fields.get, source.inputs)) if isinstance(source, Derived) else fields[name]
