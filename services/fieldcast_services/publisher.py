"""publisher: draws a forecast's picture, writes its manifest and tells the subscribers."""

from fieldcast.alerts.issuing import alert_log, store_alerts
from fieldcast.issuing.announcement import announcement
from fieldcast.issuing.manifests import key_fields, manifest_key, stem
from fieldcast.issuing.pins import Pins
from fieldcast.products.preview import preview
from fieldcast.products.relief import stored_ground
from fieldcast.stations.health import station_health
from fieldcast.store.base import Store
from fieldcast.store.parquet import from_parquet, to_parquet
from fieldcast.superres.backdrop import TABLE_NOTE
from fieldcast.terrain.ground import load_terrain
from fieldcast.variables import VARIABLES
from fieldcast_schemas.base import Message, ObjectRef
from fieldcast_schemas.manifest import Manifest
from fieldcast_schemas.messages import GridsReady
from fieldcast_services.context import Context


def handle(message: GridsReady, context: Context) -> list[Message]:
    """Publish, or announce again what an earlier delivery published."""
    store, key = context.store, manifest_key(message)
    if (manifest := store.find(key, Manifest)) is None:
        manifest = store.record(key, _checked(store, _manifest(message, context)))
    elif manifest.picture and manifest.picture.key not in store.children(manifest.picture.key.rpartition("/")[0]):
        # It was pruned, and the stage before has made the maps again.
        _picture(store, Pins.load(store, message.inputs), message, manifest.notes)
    return [announcement(store, manifest), *alert_log(store, manifest).sent]


def _checked(store: Store, manifest: Manifest) -> Manifest:
    """A manifest promises that what the stages before it made is there and whole."""
    nights = (manifest.frost.stations, manifest.frost.fields) if manifest.frost else ()
    for ref in filter(None, (*(each.file for each in manifest.all_maps()), manifest.stations, *nights)):
        store.get(ref)
    return manifest


def _manifest(message: GridsReady, context: Context) -> Manifest:
    store, pins = context.store, Pins.load(context.store, message.inputs)
    notes = [TABLE_NOTE] if pins.terrain and not pins.run.gridded else []
    return Manifest(
        **key_fields(message),
        published_at=context.now(),
        expires_at=pins.run.valid_times[-1],
        valid_times=pins.run.valid_times,
        units={name: VARIABLES[name].unit for name in pins.region.targets},
        source=pins.region.forecast.source,
        simulated=pins.region.simulated,
        degraded=pins.degraded,
        notes=notes,
        observed_until=pins.observed_until,
        model_version=pins.model and pins.model.version,
        code_version=pins.code_version,
        inputs=message.inputs,
        stations=message.stations,
        maps=message.maps,
        picture=_picture(store, pins, message, notes),
        frost=message.frost,
        skill=pins.skill,
        scores=pins.scores,
        alerts=store_alerts(store, pins, message, context.now()),
        timezone=pins.region.timezone,
        ground=stored_ground(store, pins.region, pins.terrain) if pins.terrain else None,
        health=_health(store, pins, message),
        observations=pins.observations,
    )


def _picture(store: Store, pins: Pins, message: GridsReady, notes: list[str]) -> ObjectRef | None:
    if pins.terrain is None:
        return None
    captions = [*(each.detail for each in pins.degraded), *notes]
    drawn = preview(store, pins, load_terrain(store, pins.terrain), message, captions)
    return store.put(f"{stem(message, 'maps')}-map", ".png", drawn)


def _health(store: Store, pins: Pins, message: GridsReady) -> ObjectRef | None:
    if pins.observations is None:
        return None
    table = station_health(pins.station_sites(store), from_parquet(store.get(pins.observations)))
    return store.put(f"{stem(message, 'stations')}-health", ".parquet", to_parquet(table))
