"""`fieldcast dead-letters`: what the services gave up on."""

import codecs
from collections.abc import Sequence

from pydantic import ValidationError

from fieldcast.errors import InputError
from fieldcast.region import describe
from fieldcast_schemas.base import Message
from fieldcast_schemas.messages import DeadLetter
from fieldcast_schemas.topics import INTERNAL, PUBLIC
from fieldcast_services.runtime import dead_letters
from fieldcast_services.runtime.bus import Bus, on_bus


def list_letters(ids: Sequence[str] = ()) -> list[DeadLetter]:
    """Return the letters with these ids, or all that are waiting, oldest first."""
    return on_bus(lambda bus: _chosen(bus, ids))


def replay(ids: Sequence[str] = (), *, body: bytes | None = None) -> list[tuple[DeadLetter, str | None]]:
    """Send letters' messages to their topics again; with no ids, all of them.

    Returns each letter with None if it was sent, else with why its message cannot be read; such a letter stays.
    `body` is a mended message to send in place of one letter's own.
    """
    if body is not None and len(ids) != 1:
        raise InputError("A mended message replaces one letter; give exactly one id.")

    async def work(bus: Bus) -> list[tuple[DeadLetter, str | None]]:
        return [(letter, await _replay(bus, letter, body)) for letter in await _chosen(bus, ids)]

    return on_bus(work)


def discard(ids: Sequence[str]) -> None:
    """Remove the letters with these ids without sending them."""

    async def work(bus: Bus) -> None:
        for letter in await _chosen(bus, ids) if ids else []:
            await dead_letters.settle(bus, letter)

    on_bus(work)


async def _chosen(bus: Bus, ids: Sequence[str]) -> list[DeadLetter]:
    letters = await dead_letters.pending(bus)
    if unknown := set(ids) - {letter.id for letter in letters}:
        raise InputError(f"No dead letter has the id '{min(unknown)}'; `fieldcast dead-letters list` shows them.")
    return [letter for letter in letters if not ids or letter.id in ids]


async def _replay(bus: Bus, letter: DeadLetter, body: bytes | None) -> str | None:
    kinds: dict[str, type[Message]] = {kind.topic: kind for kind in (*INTERNAL, *PUBLIC)}
    if letter.source_topic not in kinds:
        return f"this release has no topic {letter.source_topic}"
    if body is None and (body := await dead_letters.whole_body(bus, letter)) is None:
        return "it holds only the start of its message, and the topic has dropped the rest"
    try:
        message = kinds[letter.source_topic].model_validate_json(body.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        return describe(error)
    await bus.announce(message)
    await dead_letters.settle(bus, letter)
    return None
