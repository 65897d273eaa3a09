"""The regions that a long-lived process serves."""

from collections.abc import Iterable
from pathlib import Path

from fieldcast.errors import InputError
from fieldcast.region import Region, load_region


def load_regions(given: Iterable[str | Path | Region]) -> dict[str, Region]:
    """Return regions by name. A folder stands for its `*.toml` and `*/region.toml` files."""
    regions: dict[str, Region] = {}
    for source in (source for one in given for source in _expanded(one)):
        region = source if isinstance(source, Region) else load_region(source)
        if regions.setdefault(region.name, region) != region:
            raise InputError(f"Two regions are named '{region.name}' and would share their forecasts; rename one.")
    return regions


def _expanded(given: str | Path | Region) -> list[Path | Region]:
    if isinstance(given, Region):
        return [given]
    if not (path := Path(given)).is_dir():
        return [path]
    # A mounted ConfigMap keeps a second copy of its files in hidden folders.
    files = [*path.glob("[!.]*.toml"), *path.glob("[!.]*/region.toml")]
    if not files:
        raise InputError(f"{path} holds no *.toml or */region.toml file; name a region file, or a folder of them.")
    return [*sorted(files)]
