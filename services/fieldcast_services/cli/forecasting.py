"""Commands that train and forecast."""

from typer import Typer

commands = Typer()
