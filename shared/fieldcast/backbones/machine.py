"""What the neural backbones need of the machine: optional libraries, and perhaps a GPU."""

from importlib.util import find_spec
from typing import Literal

from fieldcast.common.environment import Environment
from fieldcast.errors import InputError

EXTRAS = {"torch": ("torch", "onnx"), "tabpfn": ("tabpfn",)}


class Hardware(Environment):
    """`FIELDCAST_DEVICE`."""

    device: Literal["auto", "cpu", "cuda"] = "auto"


def require(extra: str, purpose: str) -> None:
    """Refuse work for which an optional part of the distribution is not installed."""
    if not all(map(find_spec, EXTRAS[extra])):
        raise InputError(
            f"{purpose} needs the {extra} extra: pip install 'fieldcast[{extra}]', or uv sync --extra {extra}."
        )


def torch_device() -> str:
    """Return where torch is to compute."""
    import torch

    return "cuda" if wants_gpu(torch.cuda.is_available(), "torch finds no GPU; check the driver") else "cpu"


def wants_gpu(present: bool, absence: str) -> bool:
    """Return whether to use a GPU. One that was asked for by name must be present."""
    device = Hardware.load().device
    if device == "cuda" and not present:
        raise InputError(f"FIELDCAST_DEVICE is cuda, but {absence}, or set it to auto or cpu.")
    return present and device != "cpu"
