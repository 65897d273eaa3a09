"""Commands for the messages that a service gave up on."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

commands = Typer()
letters = Typer(help="List, replay or discard the messages that a service gave up on.", no_args_is_help=True)
commands.add_typer(letters, name="dead-letters")

LetterIds = Annotated[list[str] | None, Argument(metavar="[ID...]", help="Default: all.")]


@letters.command("list")
def list_letters(
    ids: LetterIds = None, json: Annotated[bool, Option("--json", help="Whole letters, one a line.")] = False
) -> None:
    """Show each letter's id, time, service, region and cause."""
    from fieldcast.common.times import iso
    from fieldcast_services.commands.dead_letters import list_letters

    found = list_letters(ids or [])
    for letter in found:
        line = f"{letter.id}  {iso(letter.failed_at)}  {letter.service}  {letter.region or '-'}  {letter.cause}"
        # A cause can quote a message, which must not steer the terminal.
        print(letter.model_dump_json() if json else "".join(c if c.isprintable() else " " for c in line))
    if not found:
        print("There are no dead letters.", file=sys.stderr)


@letters.command()
def replay(
    ids: LetterIds = None,
    message: Annotated[Path | None, Option(help="A file with the mended message, for one letter.")] = None,
) -> None:
    """Send letters' messages to their topics again."""
    from fieldcast_services.commands.dead_letters import replay

    results = replay(ids or [], body=message.read_bytes() if message else None)
    for letter, fault in results:
        print(letter.id, f"kept: {fault}; mend it with --message, or discard it" if fault else "replayed")
    raise Exit(any(fault for _, fault in results))


@letters.command()
def discard(ids: Annotated[list[str], Argument(metavar="ID...")]) -> None:
    """Remove letters without sending them."""
    from fieldcast_services.commands.dead_letters import discard

    discard(ids)
