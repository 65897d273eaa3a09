"""feature-assembler: pins a forecast's run, observations, model and settings, and builds its features."""

from fieldcast.features.assembly import assemble
from fieldcast.issuing.manifests import key_fields
from fieldcast.issuing.pins import pinned, pins_key, revisions
from fieldcast.nwp.stored import StoredRun
from fieldcast_schemas.base import Message
from fieldcast_schemas.messages import FeaturesReady, NwpReady
from fieldcast_services.context import Context


def handle(message: NwpReady, context: Context) -> list[Message]:
    """Announce the pins that stand. Only `revise` makes a further revision, and only from other inputs."""
    store, earlier = context.store, revisions(context.store, message)
    if message.revise or pins_key(message) not in earlier:
        run = StoredRun.model_validate_json(store.get(message.run))
        pins = assemble(context.region(message.region), store, message, run).model_dump_json().encode()
        if message.revise and earlier:
            message = message.model_copy(update={"revision": len(earlier) - (store.read(earlier[-1]) == pins)})
        store.create(pins_key(message), pins)
    return [FeaturesReady(**key_fields(message), inputs=pinned(store, message))]
