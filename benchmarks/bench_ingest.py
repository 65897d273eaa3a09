"""48 leads of full-size GFS fields from a loopback stand-in with 50 ms of latency, beside Herbie with cfgrib.

Every field is a real global temperature field, rescaled to its variable's range and packed as NCEP packs it. Herbie
runs in its fastest form, FastHerbie, and knows no source but the stand-in.
"""

import contextlib
import io
import os
import statistics
import tempfile
import time
import warnings
from pathlib import Path

import eccodes
import numpy as np

from benchmarks.harness import Row, in_fresh_process, real_data
from tests.nwp.made_grib import CODES, RUN, gfs_key, index_of, message, messages_of, region_at
from tests.standin import StandIn

LEADS = range(1, 49)
LATENCY_S = 0.05
CORNERS = [(48.6, 16.05), (49.3, 17.3)]
LINES_IN_AN_INDEX = 743
# In NCEP's order: name, range of values, decimals, whether over a window of time, whether needed at every lead.
FIELDS = [
    ("HGT", (0, 3000), 1, False, False),
    ("TMP", (220, 320), 2, False, True),
    ("VIS", (0, 24000), 0, False, False),
    ("DPT", (215, 300), 2, False, True),
    ("VIS", (0, 24000), 0, False, False),
    ("UGRD", (-25, 25), 2, False, True),
    ("VGRD", (-25, 25), 2, False, True),
    ("VIS", (0, 24000), 0, False, False),
    ("APCP", (0, 60), 2, True, True),
    ("VIS", (0, 24000), 0, False, False),
    ("TCDC", (0, 100), 2, False, True),
    ("TCDC", (0, 100), 2, True, False),
    ("DSWRF", (0, 1000), 1, True, True),
    ("VIS", (0, 24000), 0, False, False),
]
SEARCH = r":(?:TMP|DPT):2 m above|:[UV]GRD:10 m above|:(?:APCP|DSWRF):surface|:TCDC:entire atmosphere:\d+ hour"


def measure():
    files, needed = full_size_archive()
    with StandIn(files, latency_s=LATENCY_S) as host:
        ours = [in_fresh_process(_fieldcast, host.url) for _ in range(3)]
        moved = host.bytes_sent / len(ours)
        (peer_seconds, peer_value), peer_peak = in_fresh_process(_herbie, host.url)
    seconds = statistics.median(seconds for (seconds, _), _ in ours)
    np.testing.assert_allclose(ours[0][0][1], peer_value, atol=0.002)
    return [
        Row(
            "48 GFS leads, against Herbie",
            peer_seconds / seconds,
            "×",
            at_least=3,
            detail=f"{seconds:.1f} s; FastHerbie with cfgrib {peer_seconds:.1f} s",
        ),
        Row("Bytes moved over bytes needed", moved / needed, "×", at_most=1.05, detail=f"{moved / 1e6:.0f} MB"),
        Row(
            "Peak memory of the ingest",
            max(peak for _, peak in ours),
            "MB",
            at_most=500,
            detail=f"Herbie {peer_peak:.0f} MB",
        ),
    ]


def full_size_archive():
    real = list(messages_of((real_data() / "samples/gfs/gfs_sample.grib2").read_bytes()))[1][1]
    handles = {field: _packed(real, *field[:4]) for field in set(FIELDS)}
    tiny = message("VIS", 0, 1)
    files, needed = {}, 0
    for lead in LEADS:
        messages = [_at_lead(handles[field], lead, window=field[3]) for field in FIELDS]
        needed += sum(len(one) for one, field in zip(messages, FIELDS, strict=True) if field[4])
        needed += len(messages[0]) * (lead == 1)
        data = b"".join(messages) + tiny * (LINES_IN_AN_INDEX - len(FIELDS))
        files |= {gfs_key(RUN, lead): data, f"{gfs_key(RUN, lead)}.idx": index_of(data)}
    return files, needed


def _packed(real, name, limits, decimals, window):
    handle = eccodes.codes_new_from_message(real)
    values = eccodes.codes_get_values(handle)
    category, number, kind, level = CODES[name]
    keys = {"dataDate": int(f"{RUN:%Y%m%d}"), "dataTime": RUN.hour * 100, "parameterCategory": category}
    keys |= {"parameterNumber": number, "typeOfFirstFixedSurface": kind, "scaledValueOfFirstFixedSurface": level}
    if window:
        keys |= {"productDefinitionTemplateNumber": 8, "typeOfStatisticalProcessing": int(name == "APCP")}
    for key, value in (keys | {"decimalScaleFactor": decimals}).items():
        eccodes.codes_set(handle, key, value)
    eccodes.codes_set_values(handle, np.interp(values, (values.min(), values.max()), limits).round(decimals))
    return handle


def _at_lead(handle, lead, window):
    start = (lead - 1) // 6 * 6
    eccodes.codes_set(handle, "stepRange", f"{start}-{lead}" if window else str(lead))
    return eccodes.codes_get_message(handle)


def _fieldcast(url):
    os.environ["FIELDCAST_GFS_MIRRORS"] = url
    import cfgrib  # noqa: F401  Imports are left out of both timings.

    from fieldcast.nwp import archive, runs, sampling, stored  # noqa: F401
    from fieldcast.store.opening import open_store

    with tempfile.TemporaryDirectory() as scratch:
        region, store = region_at(Path(scratch), CORNERS), open_store(Path(scratch) / "store")
        start = time.perf_counter()
        runs.ingest(region, store, RUN)
        seconds = time.perf_counter() - start
        (run,) = stored.stored_runs(region, store, None, RUN)
        assert (run.leads, run.missing_predictors) == (list(LEADS), [])
        return seconds, float(sampling.open_crop(store, run).temperature.sel(y=49, x=16.5)[-1])


def _herbie(url):
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        os.environ |= {"HERBIE_CONFIG_PATH": scratch, "HERBIE_SAVE_DIR": scratch}
        import herbie

        class OnlyTheStandIn:
            def template(self):
                self.DESCRIPTION, self.DETAILS, self.PRODUCTS = "GFS", {}, {"pgrb2.0p25": ""}
                self.SOURCES, self.IDX_SUFFIX = {"standin": url + gfs_key(RUN, self.fxx)}, [".idx"]
                self.LOCALFILE = self.get_remoteFileName

        herbie.models.gfs = OnlyTheStandIn
        start = time.perf_counter()
        many = herbie.FastHerbie([RUN.replace(tzinfo=None)], list(LEADS), model="gfs", product="pgrb2.0p25")
        many.download(SEARCH)
        box = {"latitude": slice(49.75, 48.25), "longitude": slice(15.75, 17.75)}
        crops = [[part.sel(box).load() for part in one.xarray(SEARCH, remove_grib=False)] for one in many.objects]
        seconds = time.perf_counter() - start
        assert [sum(map(len, parts)) for parts in crops] == [7] * len(LEADS)
        kelvin = next(part.t2m for part in crops[-1] if "t2m" in part).sel(latitude=49, longitude=16.5)
        return seconds, float(kelvin) - 273.15
