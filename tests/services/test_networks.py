"""The neural backbones on real Kafka and S3."""

from pathlib import Path

import pandas as pd

from fieldcast.simulation.region import write_simulated_region
from fieldcast.store.opening import open_store
from fieldcast.store.parquet import from_parquet
from fieldcast_schemas.messages import ForecastPublished
from fieldcast_services import forecast
from fieldcast_services.runtime.catalogue import SERVICES
from infra.processes import wait_for
from tests.services import wire

BACKBONES = ("bayesnf", "lstm", "transformer")


def test_networks_are_served_without_torch(deploy, store, tmp_path):
    files = [write_simulated_region(tmp_path / name, name=name, days=6, cells=8) for name in BACKBONES]
    for name, file in zip(BACKBONES, files, strict=True):
        file.write_text(f'{file.read_text()}\n[model]\nbackbone = "{name}"\n')
    services = deploy("torchless.py", FIELDCAST_REGIONS=":".join(map(str, files)))
    for name in SERVICES:
        services.add(name)
    folder = open_store(tmp_path / "store")
    expected = [forecast(file, store=folder) for file in files]

    def published():
        return {each.region: each for each in wire.messages(ForecastPublished)}

    wait_for(lambda: len(published()) == len(BACKBONES), "every forecast", every=1)

    for theirs in expected:
        ours = published()[theirs.region]
        assert ours.model_version
        pd.testing.assert_frame_equal(
            from_parquet(store.get(ours.stations)), from_parquet(folder.get(theirs.stations)), atol=1e-3
        )
    if (loaded := Path(f"/proc/{services['backbone-inference'].child.pid}/maps")).exists():
        assert "onnxruntime" in loaded.read_text()
        assert "libtorch" not in loaded.read_text()
