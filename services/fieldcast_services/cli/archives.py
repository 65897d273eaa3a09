"""Commands that fetch past data."""

from typer import Typer

commands = Typer()
