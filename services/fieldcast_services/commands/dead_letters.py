"""`fieldcast dead-letters`: what the services gave up on."""

import asyncio
import codecs
from collections.abc import Sequence

from pydantic import ValidationError

from fieldcast.errors import InputError
from fieldcast.region import describe
from fieldcast_schemas.base import Message
from fieldcast_schemas.messages import DeadLetter
from fieldcast_schemas.topics import INTERNAL, PUBLIC
from fieldcast_services.runtime import dead_letters
from fieldcast_services.runtime.bus import Bus, connected


def list_letters(ids: Sequence[str] = ()) -> list[DeadLetter]:
    """Return the letters with these ids, or all that are waiting, oldest first."""

    async def work() -> list[DeadLetter]:
        async with connected() as bus:
            return await _chosen(bus, ids)

    return asyncio.run(work())


def replay(ids: Sequence[str] = (), *, body: bytes | None = None) -> list[tuple[DeadLetter, str | None]]:
    """Send letters' messages to their topics again; with no ids, all of them.

    Returns each letter with None if it was sent, else with why its message cannot be read; such a letter stays.
    `body` is a mended message to send in place of one letter's own.
    """
    if body is not None and len(ids) != 1:
        raise InputError("A mended message replaces one letter; give exactly one id.")

    async def work() -> list[tuple[DeadLetter, str | None]]:
        async with connected() as bus:
            return [(letter, await _replay(bus, letter, body)) for letter in await _chosen(bus, ids)]

    return asyncio.run(work())


def discard(ids: Sequence[str]) -> None:
    """Remove the letters with these ids without sending them."""

    async def work() -> None:
        async with connected() as bus:
            for letter in await _chosen(bus, ids) if ids else []:
                await dead_letters.settle(bus, letter)

    asyncio.run(work())


async def _chosen(bus: Bus, ids: Sequence[str]) -> list[DeadLetter]:
    letters = await dead_letters.pending(bus)
    if unknown := set(ids) - {letter.id for letter in letters}:
        raise InputError(f"No dead letter has the id '{min(unknown)}'; `fieldcast dead-letters list` shows them.")
    return [letter for letter in letters if not ids or letter.id in ids]


async def _replay(bus: Bus, letter: DeadLetter, body: bytes | None) -> str | None:
    kinds: dict[str, type[Message]] = {kind.topic: kind for kind in (*INTERNAL, *PUBLIC)}
    if letter.source_topic not in kinds:
        return f"this release has no topic {letter.source_topic}"
    try:
        message = kinds[letter.source_topic].model_validate_json(
            letter.body if body is None else body.removeprefix(codecs.BOM_UTF8)
        )
    except ValidationError as error:
        return describe(error)
    await bus.announce(message)
    await dead_letters.settle(bus, letter)
    return None
