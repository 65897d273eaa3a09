"""One variable's tables and pictures, each a property that the template places."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from fieldcast.models.target import NIGHT
from fieldcast.region import Region
from fieldcast.variables import Variable
from fieldcast.verify.breakdowns import NEAR, errors_of
from fieldcast.verify.metrics import RAW, SIGNS, metric_of
from fieldcast.verify.report import cells, charts, map_charts
from fieldcast.verify.report.drawing import Picture
from fieldcast.verify.splits import HELD_OUT, LATER, SEEN, TRAINING
from fieldcast.verify.study import Findings
from fieldcast.verify.trials import SUPERRES, method_name, method_settings

SPACES = {SEEN: "seen stations", HELD_OUT: "held-out stations"}
SPLITS = [(TRAINING, SEEN), (TRAINING, HELD_OUT), (LATER, SEEN), (LATER, HELD_OUT)]


@dataclass(frozen=True)
class Exhibits:
    """A view that the data cannot support is None or empty."""

    region: Region
    findings: Findings
    advised: str

    @property
    def variable(self) -> Variable:
        return self.findings.trial.variable

    @property
    def metric(self) -> str:
        return metric_of(self.variable)

    @property
    def spaces(self) -> dict[str, str]:
        return {space: name for space, name in SPACES.items() if len(self._rows("splits", time=LATER, space=space))}

    @property
    def held_out_in_turn(self) -> bool:
        return len(self._rows("station_scores", space=HELD_OUT, method=RAW)) > len(self.findings.trial.held_out)

    @property
    def scored_runs(self) -> int:
        return int(self.findings.trial.where(time=LATER).cases["init_time"].nunique())

    @property
    def backbones(self) -> dict[str, str]:
        """A method for each. At a station that reports, the way of mapping makes no difference."""
        superres = method_settings(self.advised)[1]
        names = dict.fromkeys(method_settings(method)[0] for method in self.findings.trial.methods)
        return {name: method_name(name, superres) for name in names}

    @property
    def extent(self) -> pd.DataFrame:
        rows = {}
        for time, space in SPLITS:
            if len(cases := self.findings.trial.where(time=time, space=space).cases):
                first, last = (f"{each:%Y-%m-%d}" for each in cases["init_time"].agg(["min", "max"]))
                counts = (
                    f"{count:,}" for count in (cases["init_time"].nunique(), cases["station"].nunique(), len(cases))
                )
                rows[f"{time.capitalize()} time, {SPACES[space]}"] = [
                    cells.Cell(text) for text in (first, last, *counts)
                ]
        headings = [("", name) for name in ("First run", "Last run", "Runs", "Stations", "Forecasts")]
        return pd.DataFrame(rows.values(), list(rows), pd.MultiIndex.from_tuples(headings)).rename_axis("Split")

    def splits(self, metric: str) -> pd.DataFrame:
        parts = self._by_split("splits")
        return cells.table({heading: cells.errors(rows[metric]) for heading, rows in parts.items()})

    @property
    def mapping_gains(self) -> pd.DataFrame | None:
        if HELD_OUT not in self.spaces:
            return None
        parts = self._by_split("gains")
        return cells.table({heading: cells.gains(rows[rows["over"] != RAW]) for heading, rows in parts.items()})

    @property
    def tests(self) -> pd.DataFrame:
        columns: dict[tuple[str, str], object] = {}
        for space, name in self.spaces.items():
            rows = self._rows("gains", time=LATER, space=space, over=RAW)
            heading = f"{name.capitalize()}: {rows['days'].iloc[0]} days in {rows['blocks'].iloc[0]} blocks"
            columns |= {(heading, "gain"): cells.gains(rows), (heading, "p"): cells.p_values(rows["p_value"])}
        return cells.table(columns)

    @property
    def silence(self) -> pd.DataFrame:
        groups = self._rows("silence").groupby(["space", "silent"], sort=False)[self.metric]
        columns = {(space, share): cells.errors(errors) for (space, share), errors in groups}
        return cells.table(
            {
                (name.capitalize(), f"{share:.0%} silent" if share else "none silent"): column
                for wanted, name in self.spaces.items()
                for (space, share), column in columns.items()
                if space == wanted
            }
        )

    @property
    def series(self) -> list[Picture]:
        return [
            charts.series(rows, self.variable, self.region.timezone, f"{station}: the {pick} station")
            for (station, pick), rows in self._rows("series").groupby(["station", "pick"], sort=False)
        ]

    @property
    def maps(self) -> dict[str, Any] | None:
        if (maps := self.findings.maps) is None:
            return None
        images, scale = map_charts.fields(maps, self.variable)
        rows = [[method_name(backbone, superres) for superres in SUPERRES] for backbone in self.backbones]
        return {"about": maps, "images": images, "scale": scale, "rows": rows, "structure": self._rows("maps")}

    @property
    def seasons(self) -> pd.DataFrame:
        return cells.table(
            {
                (name.capitalize(), f"{season}, {rows.at[RAW, 'rows']:,}\u00a0forecasts"): cells.errors(
                    rows[self.metric]
                )
                for space, name in self.spaces.items()
                for season, rows in self._rows("breakdowns", space=space, view="season").groupby("key", sort=False)
            }
        )

    @property
    def lines(self) -> list[Picture]:
        views = {"lead": ("Lead, h", "By lead"), "hour": ("Local hour", "By hour of day")}
        return [
            charts.errors_along(errors.set_axis(errors.index.astype(int)), self.variable, *labels)
            for view, labels in views.items()
            if len(errors := self._breakdown(view)) > 1
        ]

    def breakdown(self, view: str, corner: str) -> pd.DataFrame:
        marked = self._breakdown(view).apply(cells.errors, axis=1)
        counts = self._rows("breakdowns", space=SEEN, view=view, method=RAW).set_index("key")["rows"]
        names = {RAW: RAW} | {method: backbone for backbone, method in self.backbones.items()}
        heading = f"{self.metric.upper()}, {self.variable.unit}"
        columns = {(heading, name): marked[method] for method, name in names.items()}
        return cells.table({("", "Forecasts"): cells.plain(counts, ",.0f")} | columns, corner)

    @property
    def scatters(self) -> list[Picture]:
        part, scores = self.findings.trial.spaces()[SEEN], self._rows("error_predictions", space=SEEN)
        return [
            charts.error_scatter(
                *errors_of(part, method),
                self.variable,
                f"{backbone}: {scores.at[method, f'within_{NEAR}']:.0%} within ±{NEAR} {self.variable.unit}, "
                f"r = {cells.number(scores.at[method, 'correlation'])}",
            )
            for backbone, method in self.backbones.items()
        ]

    @property
    def raw_near(self) -> float:
        return float(self._rows("error_predictions", space=SEEN).at[RAW, f"within_{NEAR}"])

    @property
    def signs(self) -> list[pd.DataFrame]:
        tables = []
        for backbone, method in self.backbones.items() if "rain_signs" in self.findings.tables else ():
            rows = self._rows("rain_signs", space=SEEN, method=method).set_index("predicted")
            counts = {("It was", sign): cells.plain(rows[f"was_{sign.replace(' ', '_')}"], ",.0f") for sign in SIGNS}
            precision = {("", "Precision"): cells.plain(rows["precision"], ".0%")}
            tables.append(cells.table(counts | precision, f"{backbone} expects"))
        return tables

    @property
    def station_maps(self) -> list[Picture]:
        shown = [(backbone, method, SEEN) for backbone, method in self.backbones.items()]
        shown += [(self.advised, self.advised, HELD_OUT)] * (HELD_OUT in self.spaces)
        pictures = []
        for name, method, space in shown:
            rows, raw = (self._rows("station_scores", space=space, method=each) for each in (method, RAW))
            caption = f"{name} loses at {rows['loses_to_raw'].sum()} of {len(rows)} {SPACES[space]}"
            pictures.append(map_charts.stations(rows, raw[self.metric].to_numpy(), self.variable, caption))
        return pictures

    @property
    def interval_diagrams(self) -> list[Picture]:
        parts = {name: self._rows("intervals", space=space, method=self.advised) for space, name in self.spaces.items()}
        whole = {name: rows[rows["widths"] == "all"].iloc[0] for name, rows in parts.items()}
        fifths = {name: rows[rows["widths"] != "all"] for name, rows in parts.items()}
        return [
            charts.quantile_reliability(whole, f"{self.advised}: each quantile"),
            charts.coverage_by_width(fifths, self.variable, f"{self.advised}: q10 to q90, in fifths by width"),
        ]

    @property
    def intervals(self) -> pd.DataFrame:
        columns = {}
        for space, name in self.spaces.items():
            rows = self._rows("intervals", space=space, widths="all")
            columns[name.capitalize(), "inside"] = cells.plain(rows["coverage"], ".0%")
            columns[name.capitalize(), f"width, {self.variable.unit}"] = cells.plain(rows["width"])
        return cells.table(columns)

    @property
    def frost_diagrams(self) -> list[Picture]:
        pictures = []
        for name, event in self._frost_events().items():
            points = self._rows("frost_reliability", method=self.advised, **event)
            parts = {label: points[points["space"] == space] for space, label in self.spaces.items()}
            pictures.append(charts.frost_reliability(parts, f"{self.advised}: {name[0].lower()}{name[1:]}"))
        return pictures

    @property
    def brier_scores(self) -> pd.DataFrame:
        columns = {}
        for name, event in self._frost_events().items():
            for space in self.spaces:
                if len(rows := self._rows("brier", space=space, **event)):
                    came = (
                        f"{space.replace('_', ' ')}, {rows.at[RAW, 'happened']:,}\u00a0of\u00a0{rows.at[RAW, 'rows']:,}"
                    )
                    columns[name, came] = cells.errors(rows["brier"], ".3f")
        return cells.table(columns)

    def _frost_events(self) -> dict[str, dict[str, object]]:
        """Return those that came at least once, by their titles."""
        scores, events = self._rows("brier"), {}
        for event, below in scores.loc[scores["happened"] > 0, ["event", "below"]].itertuples(index=False):
            name = "A night’s minimum" if event == NIGHT.name else event.replace("_", " ").capitalize()
            events[f"{name} below {cells.number(below, 'g')}\u00a0°C"] = {"event": event, "below": below}
        return events

    def _rows(self, table: str, **wanted: object) -> pd.DataFrame:
        rows = self.findings.tables[table]
        for name, value in wanted.items():
            rows = rows[rows[name] == value]
        return rows.set_index("method", drop=False).rename_axis(None)

    def _by_split(self, table: str) -> dict[tuple[str, str], pd.DataFrame]:
        parts = {
            (f"{time.capitalize()} time", space.replace("_", " ")): self._rows(table, time=time, space=space)
            for time, space in SPLITS
        }
        return {heading: rows for heading, rows in parts.items() if len(rows)}

    def _breakdown(self, view: str) -> pd.DataFrame:
        rows = self._rows("breakdowns", space=SEEN, view=view)
        errors = rows.pivot_table(self.metric, "key", "method", sort=False)
        return errors[[RAW, *self.backbones.values()]]
