"""A region's sources, and its model."""

from datetime import UTC, datetime

from fieldcast.backbones.machine import require
from fieldcast.backbones.registry import TRAINING_EXTRAS
from fieldcast.common.times import iso
from fieldcast.errors import InputError
from fieldcast.frost.fields import read_fields
from fieldcast.models.cards import read_card
from fieldcast.models.promotions import standing_promotion
from fieldcast.models.versions import load_models
from fieldcast.nwp.runs import newest_run
from fieldcast.region import Region
from fieldcast.stations.history import gather
from fieldcast.stations.readings import require_listed_station
from fieldcast.stations.sources.delivery import Request
from fieldcast.stations.station_list import read_station_list
from fieldcast.store.base import Store
from fieldcast.terrain.ground import build_terrain
from fieldcast_services.diagnosis.findings import ConcernError


def runs(region: Region) -> str:
    """The archive or the files must have a whole run."""
    return f"the newest whole run of {region.forecast.source} is {iso(newest_run(region, datetime.now(UTC)))}"


def stations(region: Region) -> str:
    """Every source must answer, with readings of listed stations."""
    listed = read_station_list(region).index
    if not region.observations:
        return f"{len(listed):,} listed and no [[observations]], so forecasts are the weather model's own"
    deliveries, errors = gather(region, Request(listed, {}, datetime.now(UTC)))
    if errors:
        raise errors[0]
    if not (readings := [each.readings for each in deliveries if len(each.readings)]):
        raise ConcernError("The sources answer and have no readings; check the network, and the stations' ids.")
    require_listed_station(readings, listed, deliveries[0].origin)
    return f"{len(listed):,} listed; the newest reading is of {iso(max(each['time'].max() for each in readings))}"


def terrain(region: Region) -> str:
    """The DEM must cover the box, and the fields lie on it."""
    if region.grid is None:
        return "no [grid], so no maps"
    ground = build_terrain(region.grid)
    fields = read_fields(region.frost.fields, ground).features if region.frost.fields else []
    return f"{ground.grid.shape[1]:,} × {ground.grid.shape[0]:,} cells; fields: {len(fields):,}"


def model(region: Region, store: Store) -> str:
    """The version that serves must be whole, and this installation able to train the next."""
    if not region.observations:
        return "none is needed without [[observations]]"
    backbone, promotion = region.model.backbone, standing_promotion(region, store)
    if version := promotion and promotion.version:
        card = read_card(store, region.name, version)
        # Loading would not read a version again that this process has used.
        for file in (file for files in card.files.values() for file in files.values()):
            store.get(file)
        load_models(store, card)
    try:
        if backbone in TRAINING_EXTRAS:
            require(TRAINING_EXTRAS[backbone], f"Training the {backbone} backbone here")
    except InputError as error:
        raise ConcernError(f"{error} The GPU image has it.") from None
    if not version:
        raise ConcernError("None is trained for these settings yet; `fieldcast backfill` stores history to learn from.")
    return f"{version} ({backbone}) loads, and matches its checksums"
