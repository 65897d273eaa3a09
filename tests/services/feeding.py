"""Simulated regions whose model runs arrive when a test says so."""

from datetime import UTC, datetime

from fieldcast.simulation.region import write_simulated_region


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


def init_time(file):
    return datetime.strptime(file.name, "simulated.%Y%m%d.t%Hz.grib2").replace(tzinfo=UTC)
