"""Simulated regions whose model runs arrive when a test says so."""

import re
from datetime import UTC, datetime

from fieldcast.simulation.region import write_simulated_region
from fieldcast.store.s3 import S3Store


class Feed:
    """A region that has its first `history` runs. The others wait, oldest first."""

    def __init__(self, folder, *, history=1, **simulation):
        self.name, self.file = folder.name, write_simulated_region(folder, name=folder.name, **simulation)
        (folder / "waiting").mkdir()
        files = sorted(folder.glob("grib/*"))
        self.arrived = [init_time(file) for file in files[:history]]
        self.waiting = [file.rename(folder / "waiting" / file.name) for file in files[history:]]

    def arrive(self, position=0):
        """Hand over one run, and return its time."""
        file = self.waiting.pop(position)
        file.rename(self.file.parent / "grib" / file.name)
        self.arrived.append(init_time(file))
        return self.arrived[-1]


def move_to_bucket(region, location, new_file):
    """Upload the folder of a region file, and write a region file that names the uploads."""
    bucket = S3Store(location)
    for file in filter(lambda path: path.is_file(), region.parent.rglob("*")):
        bucket.create(file.relative_to(region.parent).as_posix(), file.read_bytes())
    new_file.write_text(re.sub(r'(?m)^(path|dem|fields) = "', rf"\g<0>{location}/", region.read_text()))
    return new_file


def init_time(file):
    return datetime.strptime(file.name, "simulated.%Y%m%d.t%Hz.grib2").replace(tzinfo=UTC)
