"""The region file's `[model]` section."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from fieldcast.backbones.registry import BACKBONES
from fieldcast.sections import Section, suggestion


def _backbone(name: str) -> str:
    if name not in BACKBONES:
        raise ValueError(f"unknown backbone '{name}'; {suggestion(name, list(BACKBONES))}")
    return name


class ModelSettings(Section):
    """How the forecast is corrected."""

    backbone: Annotated[str, AfterValidator(_backbone)] = "blend"
    superres: Literal["kriging", "knn", "direct"] = "kriging"
    predict: Literal["error", "absolute"] = "error"
