"""Runs from GRIB2 files on disk."""

from collections import defaultdict
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from math import gcd
from pathlib import Path

import numpy as np

from fieldcast.common.times import iso
from fieldcast.errors import InputError
from fieldcast.nwp.assembly import assemble
from fieldcast.nwp.decoding import Piece
from fieldcast.nwp.folder import File, files_in, known_fields, opened, runs_in
from fieldcast.nwp.messages import FIELDS, Field, Label, shortest_windows
from fieldcast.nwp.request import OROGRAPHY, spelled
from fieldcast.nwp.source import GriddedSource, LocalSource
from fieldcast.nwp.stored import StoredRun
from fieldcast.nwp.windows import needs_earlier
from fieldcast.region import Region
from fieldcast.store.base import Store

Contents = dict[Path, list[tuple[Label, Field]]]


class GribFolder(GriddedSource, LocalSource):
    """Any number of runs, in files of any name."""

    def __init__(self, region: Region, path: Path) -> None:
        super().__init__(region)
        self.path = path

    @cached_property
    def _files(self) -> dict[datetime, list[File]]:
        files, cycles = defaultdict(list), self.settings.cycles
        for file in files_in(self.path):
            for init_time in runs_in(file):
                if cycles is None or init_time.hour in cycles:
                    files[init_time].append(file)
        if not files:
            which = f" of cycles {cycles}" if cycles else ""
            raise InputError(f"{self.path} holds no GRIB2 file{which}; mend [forecast] path, or remove it.")
        return dict(sorted(files.items()))

    def held(self) -> list[datetime]:
        return list(self._files)

    def state(self, init_time: datetime) -> str | None:
        files = [(file.path.name, file.size, file.modified_ns) for file in self._files.get(init_time, [])]
        return self._fingerprint(self.settings.leads, files) if files else None

    def read(self, store: Store, init_time: datetime) -> StoredRun:
        if not (state := self.state(init_time)):
            raise self._no_such_run(init_time)
        crop = assemble(self.request, init_time, *self._decode(init_time))
        return self._store_crop(store, crop, expected=self._expected(init_time, crop.leads), state=state)

    def _decode(self, init_time: datetime) -> tuple[list[int], list[Piece]]:
        """Return a run's leads, and the region's part of each message that they need."""
        contents = {file.path: known_fields(file, init_time) for file in self._files[init_time]}
        chosen = shortest_windows((label, path) for path, fields in contents.items() for label, _ in fields)
        leads = self._leads(init_time, chosen)
        return leads, self._cut(contents, self._needed({key: label for key, (label, _) in chosen.items()}, leads))

    def _leads(self, init_time: datetime, chosen: dict[tuple[str, int], tuple[Label, Path]]) -> list[int]:
        paths = {lead: path for (name, lead), (_, path) in chosen.items() if name != OROGRAPHY}
        leads = sorted(paths.keys() & self._wanted(list(paths)))
        if not leads:
            held = (
                f"only leads {sorted(paths)}"
                if paths
                else f"no {spelled(min(self.request.required_at(1), default=OROGRAPHY))}"
            )
            raise InputError(
                f"The run of {iso(init_time)} in {self._files[init_time][0].path} has {held}; add the files that the "
                "region's targets and leads need, or move this run away."
            )
        for lead in leads:
            lacking = sorted(name for name in self.request.required_at(lead) if (name, lead) not in chosen)
            if lacking:
                raise InputError(
                    f"{paths[lead]} has no {spelled(lacking[0])} at lead {lead} h of the run of {iso(init_time)}, and "
                    "the region's targets need it; download that field too, or drop the lead from [forecast] leads."
                )
        return leads

    def _wanted(self, held: list[int]) -> list[int]:
        leads = self.settings.leads
        return leads if isinstance(leads, list) else [lead for lead in held if leads is None or lead <= leads]

    def _expected(self, init_time: datetime, leads: list[int]) -> list[int]:
        """Return the leads that were asked for, or else those that the spacing of the files implies."""
        if isinstance(self.settings.leads, list):
            return self.settings.leads_of(init_time)
        step = gcd(*(later - earlier for earlier, later in pairwise(leads)))
        implied = range(leads[0], (self.settings.leads or leads[-1]) + 1, step or leads[0] or 1)
        return [lead for lead in self.settings.model.leads_of(init_time) if lead in implied]

    def _needed(self, labels: dict[tuple[str, int], Label], leads: list[int]) -> set[Label]:
        needed = {labels[key] for key in sorted(key for key in labels if key[0] == OROGRAPHY)[:1]}
        for name in self.request.fields:
            series = [labels[key] for key in sorted(key for key in labels if key[0] == name)]
            needed |= {label for label in series if label.lead in leads}
            needed |= {
                earlier
                for earlier, label in pairwise(series)
                if label.lead in leads and needs_earlier(label, earlier.lead)
            }
        return needed

    def _cut(self, contents: Contents, needed: set[Label]) -> list[Piece]:
        pieces: dict[Label, tuple[Path, Piece]] = {}
        cutter = self.request.cutter(len(needed))
        for path, fields in contents.items():
            with opened(path) as data:
                for label, field in fields:
                    if label in needed:
                        piece = cutter.cut(label, field, data)
                        _require_agreement(*pieces.setdefault(label, (path, piece)), path, piece)
        return [piece for _, piece in pieces.values()]


def _require_agreement(first_path: Path, first: Piece, path: Path, piece: Piece) -> None:
    if piece is first:
        return
    rounding = FIELDS[piece.label.name].rounding
    if piece.cut.grid != first.cut.grid or not np.allclose(first.values, piece.values, atol=rounding, equal_nan=True):
        files = f"{first_path} holds" if path == first_path else f"{first_path} and {path} hold"
        raise InputError(
            f"{files} two different fields of {spelled(piece.label.name)} at lead {piece.label.lead} h of one run; "
            "keep one model, or one ensemble member, in the folder."
        )
