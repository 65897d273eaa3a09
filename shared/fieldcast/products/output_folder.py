"""A user's folder, in which a set of files replaces the set before it and nothing else."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from fieldcast.errors import InputError


def replace_files(
    folder: Path, names: Sequence[str], content: Callable[[str], bytes], *, earlier: Collection[str], kind: str
) -> list[Path]:
    """Write files in place of the `earlier` ones, and return them. The first is the one that lists the others."""
    for name in sorted({*names} - {*earlier}):
        if (folder / name).exists():
            raise InputError(
                f"{folder / name} is not from an earlier {kind}, and this one would overwrite it; "
                "choose another output folder, or move the file."
            )
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=folder) as draft:
        for name in names:
            Path(draft, name).write_bytes(content(name))
        # Old files go before the list changes and new ones come after, so no interruption leaves a mixture.
        for name in {*earlier} - {names[0]}:
            (folder / name).unlink(missing_ok=True)
            # QGIS keeps a raster's statistics here, and would colour the new map by them.
            (folder / f"{name}.aux.xml").unlink(missing_ok=True)
        return [Path(draft, name).replace(folder / name) for name in names]
