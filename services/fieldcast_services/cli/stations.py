"""Commands about station data."""

from typer import Typer

commands = Typer()
