"""Commands that run continuously."""

from typer import Typer

commands = Typer()
