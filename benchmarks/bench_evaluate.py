"""`fieldcast evaluate` on the real `seoul` case, with every backbone that can run here."""

import tempfile
import time

from benchmarks.harness import Row, real_data
from fieldcast.backbones.registry import BACKBONES
from fieldcast_services import evaluate


def measure():
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        study = evaluate(real_data() / "cases/seoul/region.toml", output=folder)
        seconds = time.perf_counter() - start
    ran = ", ".join(name for name in BACKBONES if name not in study.left_out)
    yield Row("evaluate on seoul", seconds, "s", at_most=600, detail=ran)
