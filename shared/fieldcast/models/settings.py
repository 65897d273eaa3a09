"""The region file's `[model]` section."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from fieldcast.backbones.registry import BACKBONES
from fieldcast.backbones.settings import BayesNfSettings, LstmSettings, TabPfnSettings, TransformerSettings
from fieldcast.sections import Section, suggestion


def _backbone(name: str) -> str:
    if name.lower() not in BACKBONES:
        raise ValueError(f"unknown backbone '{name}'; {suggestion(name, list(BACKBONES))}")
    return name.lower()


class ModelSettings(Section):
    """How the forecast is corrected."""

    backbone: Annotated[str, AfterValidator(_backbone)] = "blend"
    superres: Literal["kriging", "knn", "direct"] = "kriging"
    predict: Literal["error", "absolute"] = "error"
    features: Literal["all", "paper"] = "all"
    """`paper` is the superresolution paper's list, which has lags in place of running biases."""
    transformer: TransformerSettings = TransformerSettings()
    bayesnf: BayesNfSettings = BayesNfSettings()
    tabpfn: TabPfnSettings = TabPfnSettings()
    lstm: LstmSettings = LstmSettings()

    @property
    def reads_windows(self) -> bool:
        """Whether the backbone takes series, which are built for no other."""
        return self.backbone == "lstm"
