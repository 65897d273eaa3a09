"""The ground under a region's maps, as it is published."""

import numpy as np

from fieldcast.products.colours import hill_shade
from fieldcast.products.geotiff import bands_to_geotiff
from fieldcast.region import Region
from fieldcast.store.base import Store
from fieldcast.terrain.ground import load_terrain
from fieldcast_schemas.base import ObjectRef
from fieldcast_schemas.manifest import Ground


def stored_ground(store: Store, region: Region, terrain: ObjectRef) -> Ground:
    """Return the relief in the store, made once for each terrain."""
    key = f"{region.name}/relief/{terrain.sha256[:16]}.json"
    return store.find(key, Ground) or store.record(key, _ground(store, region, terrain))


def _ground(store: Store, region: Region, ref: ObjectRef) -> Ground:
    terrain = load_terrain(store, ref)
    grid, bands = terrain.grid, np.stack([terrain.elevation, hill_shade(terrain.slope_north, terrain.slope_east)])
    data = bands_to_geotiff(bands, grid, ["elevation", "hill_shade"], ["m", "1"], {"grid": grid.model_dump_json()})
    return Ground(
        bbox=[round(edge, 7) for edge in grid.edges()],
        resolution=grid.resolution,
        relief=store.put(f"{region.name}/relief/relief", ".tif", data),
        credit=region.grid.credit if region.grid else None,
    )
