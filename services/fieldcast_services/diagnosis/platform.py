"""The store, Kafka and the device."""

import os
from uuid import uuid4

from fieldcast.backbones.machine import Hardware, require, torch_device
from fieldcast.errors import InputError
from fieldcast.store.base import Store
from fieldcast.store.opening import require_conditional_writes
from fieldcast_services.diagnosis.findings import ConcernError
from fieldcast_services.runtime.settings import shared_location


def store_access(store: Store) -> str:
    """The services write, read, list and delete."""
    key, data = f"doctor-{uuid4().hex}", b"Written by `fieldcast doctor`, and safe to delete."
    store.create(key, data)
    try:
        require_conditional_writes(store, key, data)
        if store.read(key) != data or key not in store.children(""):
            raise InputError(f"{store.location} does not show a write at once; use a strongly consistent S3 service.")
    finally:
        store.delete(key)
    return f"{store.location} can be written, read, listed and deleted from"


def kafka(location: object) -> str:
    """It must take the login, and have the topics. Its services must have been given a store."""
    if not any(name.startswith("FIELDCAST_KAFKA_") and value for name, value in os.environ.items()):
        return "not set up, which suits `fieldcast run`; the services need FIELDCAST_KAFKA_SERVERS"
    from fieldcast_services.runtime.backlog import backlogs

    shared_location(location)
    found = backlogs().values()
    if letters := sum(each.dead_letters for each in found):
        raise ConcernError(f"Dead letters: {letters:,}; see `fieldcast dead-letters list`.")
    return f"has the topics; messages waiting: {sum(each.waiting for each in found):,}"


def device() -> str:
    """A GPU that is asked for by name must serve both training and inference."""
    if (wanted := Hardware.load().device) != "cuda":
        return f"FIELDCAST_DEVICE is {wanted}, so no GPU is needed"
    from fieldcast.backbones.graph import onnx_wants_gpu

    require("torch", "FIELDCAST_DEVICE=cuda")
    torch_device()
    onnx_wants_gpu()
    return "torch finds a GPU, and onnxruntime is built for one"
