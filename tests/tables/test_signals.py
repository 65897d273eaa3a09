"""A process that is told to stop while it reads a table."""

import subprocess
import sys
import time
from threading import Timer

READER = """
import signal, sys
from fieldcast.errors import InputError
from fieldcast.stations.settings import StationListSettings
from fieldcast.stations.station_list import read_stations

heard = []
signal.signal(signal.SIGTERM, lambda *_: heard.append(1))
for count in range(150):
    print(flush=True)
    while len(heard) == count:
        try:
            read_stations(StationListSettings(path=sys.argv[1]))
        except InputError:
            pass
"""


def test_no_signal_is_lost_while_a_file_is_read(tmp_path):
    (path := tmp_path / "stations.csv").write_text("nonsense")
    with subprocess.Popen([sys.executable, "-c", READER, path], stdout=subprocess.PIPE) as reader:
        deadline = Timer(60, reader.kill)
        deadline.start()
        for count, _ in enumerate(reader.stdout):
            time.sleep(count % 50 / 5000)
            reader.terminate()
        deadline.cancel()
    assert reader.returncode == 0
