"""Fieldcast's commands as Python functions: `from fieldcast_services import forecast`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fieldcast_services.commands.backfill import backfill
    from fieldcast_services.commands.check import check
    from fieldcast_services.commands.demo import demo
    from fieldcast_services.commands.doctor import doctor
    from fieldcast_services.commands.evaluate import evaluate
    from fieldcast_services.commands.forecast import forecast
    from fieldcast_services.commands.hindcast import hindcast
    from fieldcast_services.commands.init import init
    from fieldcast_services.commands.models import models
    from fieldcast_services.commands.promote import promote
    from fieldcast_services.commands.run import run
    from fieldcast_services.commands.serve import serve
    from fieldcast_services.commands.status import status
    from fieldcast_services.commands.train import train

__all__ = [
    "backfill",
    "check",
    "demo",
    "doctor",
    "evaluate",
    "forecast",
    "hindcast",
    "init",
    "models",
    "promote",
    "run",
    "serve",
    "status",
    "train",
]


def __getattr__(name: str) -> Any:
    # On first use, so that `--help` and each service import only what they need.
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.commands.{name}"), name)
