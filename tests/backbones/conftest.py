import os
from dataclasses import asdict

import pytest

os.environ.update(ORT_DISABLE_TELEMETRY="1", TABPFN_DISABLE_TELEMETRY="1")


@pytest.fixture(autouse=True)
def default_device(monkeypatch):
    monkeypatch.delenv("FIELDCAST_DEVICE", raising=False)


@pytest.fixture
def hasty(monkeypatch):
    """One round of training, for tests that ask nothing of skill."""
    monkeypatch.setattr("fieldcast.backbones.networks.training.MOST_ROUNDS", 1)


@pytest.fixture
def weights_folder(tmp_path, monkeypatch):
    """An empty folder in place of TabPFN's own."""
    from tabpfn.settings import settings

    monkeypatch.setattr(settings.tabpfn, "model_cache_dir", tmp_path / "weights")
    (tmp_path / "weights").mkdir()
    return tmp_path / "weights"


@pytest.fixture
def random_weights(weights_folder):
    """A tiny untrained network of version 2 under the real weights' name. It tests the wiring, and has no skill."""
    import torch
    from tabpfn.architectures import tabpfn_v2

    torch.manual_seed(0)
    config = tabpfn_v2.TabPFNV2Config(max_num_classes=0, num_buckets=50, emsize=8, nlayers=1, nhead=1)
    state = {
        name: 0.3 * torch.randn_like(each) for name, each in tabpfn_v2.get_architecture(config).state_dict().items()
    }
    state |= {"criterion.borders": torch.linspace(-3, 3, 51), "criterion.losses_per_bucket": torch.zeros(50)}
    torch.save({"state_dict": state, "config": asdict(config)}, weights_folder / "tabpfn-v2-regressor.ckpt")
