"""The `fieldcast` program."""

import sys

from typer import Typer

from fieldcast.errors import FieldcastError
from fieldcast_services.cli import (
    archives,
    dead_letters,
    evaluating,
    forecasting,
    operating,
    starting,
    stations,
    watching,
)

app = Typer(
    help="Station-corrected weather forecasts and maps with calibrated uncertainty.",
    no_args_is_help=True,
    add_completion=False,
    # Plain help and errors: importing rich would triple the time that --help takes.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for module in (starting, stations, archives, forecasting, evaluating, operating, dead_letters, watching):
    app.add_typer(module.commands)


def main() -> None:
    """Run a command, and end with one paragraph if the user can mend what failed."""
    try:
        app()
    except (FieldcastError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: out of memory. Allow more, or take a shorter period, fewer stations or a coarser map.")
