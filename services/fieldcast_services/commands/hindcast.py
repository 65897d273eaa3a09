"""`fieldcast hindcast`."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from fieldcast.common.times import as_utc
from fieldcast.errors import InputError
from fieldcast.features.history import History
from fieldcast.features.loading import history_from_store, history_from_tables
from fieldcast.frost.lows import observed_minima
from fieldcast.hindcast import replay
from fieldcast.models.cards import TRAINING_SPAN
from fieldcast.nwp.stored import stored_runs
from fieldcast.products.spreadsheet import to_csv
from fieldcast.region import Region, describe
from fieldcast.sections import Duration
from fieldcast.stations.settings import FileSource
from fieldcast.store.base import Store
from fieldcast.store.opening import open_store
from fieldcast.store.parquet import to_parquet
from fieldcast_services.commands.inputs import region_of, store_inputs


def hindcast(
    region: str | Path | Region,
    start: str | datetime,
    *,
    output: str | Path | None = None,
    later: str | timedelta = timedelta(0),
    nights: bool = False,
    store: str | Path | Store | None = None,
    backbone: str | None = None,
    superres: str | None = None,
    predict: str | None = None,
) -> pd.DataFrame:
    """Return the station forecasts that live operation would have published for every run from `start`.

    `output` is a `.parquet` or `.csv` file. Nothing is published, and a region of local tables needs no store.
    `later`, like "14h", issues each run that long after its usual time, as an evening update does. With `nights`,
    the rows are each night's minimum and frost probabilities, with what was `observed`.
    """
    region, start = region_of(region, backbone=backbone, superres=superres, predict=predict), as_utc(start)
    path = Path(output) if output else None
    if path and path.suffix.lower() not in (".parquet", ".csv"):
        raise InputError(f"Cannot tell what to write to {path}; end its name in .parquet or .csv.")
    try:
        delay = TypeAdapter(Duration).validate_python(later)
    except ValidationError as error:
        raise InputError(f"later: {describe(error)}.") from None
    history = whole_history(region, start, store)
    table = replay(region, history, start, later=delay, nights=nights)
    if nights:
        table["observed"] = observed_minima(history, table)
    if region.simulated:
        table["simulated"] = True
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".draft-", dir=path.parent) as folder:
            draft, csv = Path(folder, path.name), path.suffix.lower() == ".csv"
            draft.write_bytes(to_csv(table, simulated=region.simulated) if csv else to_parquet(table))
            draft.replace(path)
    return table


def whole_history(region: Region, start: datetime, store: str | Path | Store | None) -> History:
    """Return every run from `start`, and those before it that training would use."""
    if region.stations is None:
        raise InputError(f"'{region.name}' has no stations to replay forecasts at; add [stations].")
    if region.forecast.source == "table" and all(isinstance(each, FileSource) for each in region.observations):
        return history_from_tables(region)
    store, now = open_store(store), datetime.now(UTC)
    store_inputs(region, store, now)
    return history_from_store(region, store, stored_runs(region, store, start - TRAINING_SPAN, now), now)
