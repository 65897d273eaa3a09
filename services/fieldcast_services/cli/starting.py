"""Commands that set up a region."""

from typer import Typer

commands = Typer()
