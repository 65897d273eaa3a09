"""Writes the JSON Schemas and the AsyncAPI file: `python -m fieldcast_schemas.documents FOLDER`."""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from fieldcast_schemas.base import Message
from fieldcast_schemas.messages import DeadLetter
from fieldcast_schemas.topics import INTERNAL, PUBLIC

Kind = type[Message] | type[DeadLetter]
KINDS: tuple[Kind, ...] = (*PUBLIC, *INTERNAL, DeadLetter)
CLOUDEVENTS_HEADERS = {
    "content-type": {"const": "application/json"},
    "ce_specversion": {"const": "1.0"},
    "ce_id": {"type": "string", "description": "The message's id."},
    "ce_type": {"type": "string", "description": "The topic, without a deployment's prefix."},
    "ce_source": {"type": "string", "description": "/fieldcast/ and the region's name, percent-encoded."},
}


class _Draft7(GenerateJsonSchema):
    """The draft that AsyncAPI builds on. Titles that only repeat a field's name are left out."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _name(kind: Kind) -> str:
    return kind.topic.removeprefix("fieldcast.")


def json_schema(kind: Kind) -> dict[str, Any]:
    """Return the schema of a topic's messages."""
    schema = kind.model_json_schema(
        ref_template="#/definitions/{model}", schema_generator=_Draft7, mode="serialization"
    )
    definitions = schema.pop("$defs", {})
    return {"$schema": "http://json-schema.org/draft-07/schema#", **schema, "definitions": definitions}


def _channel(kind: Kind) -> dict[str, Any]:
    schema = {"$ref": f"json/{_name(kind)}.json"}
    message: dict[str, Any] = {
        "summary": kind.__doc__,
        "payload": {"schemaFormat": "application/schema+json;version=draft-07", "schema": schema},
    }
    if kind is not DeadLetter:
        message["headers"] = {"type": "object", "properties": CLOUDEVENTS_HEADERS, "required": [*CLOUDEVENTS_HEADERS]}
    audience = "Public, and keyed by region." if kind in PUBLIC else "Internal: it may change with any release."
    return {"address": kind.topic, "description": audience, "messages": {kind.__name__: message}}


def asyncapi() -> dict[str, Any]:
    """Return the description of every topic."""
    channels = {_name(kind).replace(".", "-"): _channel(kind) for kind in KINDS}
    description = "Delivery is at least once, and repeats carry the same id. Ignore fields that you do not know."
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Fieldcast", "version": "1", "description": description},
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": {
            f"send-{name}": {"action": "send", "channel": {"$ref": f"#/channels/{name}"}} for name in channels
        },
    }


def documents() -> dict[str, str]:
    """Return each file's text by its path."""
    files = {"asyncapi.json": asyncapi()} | {f"json/{_name(kind)}.json": json_schema(kind) for kind in KINDS}
    return {path: json.dumps(content, indent=2, ensure_ascii=False) + "\n" for path, content in files.items()}


if __name__ == "__main__":
    for path, text in documents().items():
        (file := Path(sys.argv[1], path)).parent.mkdir(exist_ok=True)
        file.write_text(text, encoding="utf-8")
