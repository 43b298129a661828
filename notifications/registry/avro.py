"""The audit log's Avro record, in the schema registry's framing.

It is sixteen flat fields, most of them the same for every event, so it is joined from ready parts. A general
writer would cost several times as much for each delivery.
"""

import functools
import struct
from collections.abc import Mapping

import msgspec

from core import http
from core.errors import TryLater

APPLICATION = "ddm-notification-service"
ACTION = "SEND_USER_NOTIFICATION"

_SOURCES = {
    "source_system": "system",
    "source_application": "application",
    "source_business_process": "businessProcess",
    "source_business_process_definition_id": "businessProcessDefinitionId",
    "source_business_process_instance_id": "businessProcessInstanceId",
    "source_business_activity": "businessActivity",
    "source_business_activity_id": "businessActivityInstanceId",
}
_USER_FIELDS = ("user_name", "user_keycloak_id", "user_drfo")

SCHEMA = {
    "type": "record",
    "name": "AvroAuditEvent",
    "namespace": "com.epam.digital.data.platform.starter.audit.model.generated",
    "fields": [
        *({"name": name, "type": "string"} for name in ("request_id", "application_name", "name")),
        *({"name": name, "type": ["null", "string"]} for name in _SOURCES),
        {"name": "type", "type": "string"},
        {"name": "timestamp", "type": "long", "logicalType": "timestamp-millis"},
        *({"name": name, "type": ["null", "string"]} for name in _USER_FIELDS),
        {"name": "context", "type": "string", "default": "{}"},
    ],
}


class _Registered(msgspec.Struct):
    id: int


@functools.cache
def frame(registry_url: str, topic: str) -> bytes:
    """What every record starts with. Registering a schema that is there only finds its id. Raises TryLater."""
    client = http.Client(timeout=3)
    try:
        body = {"schema": msgspec.json.encode(SCHEMA).decode()}
        reply = client.request("POST", f"{registry_url}/subjects/{topic}-value/versions", json=body)
    except http.HttpError as error:
        raise TryLater(f"The schema registry is not available: {error}") from None
    finally:
        client.close()
    if not reply.ok or (registered := reply.json(_Registered)) is None:
        raise TryLater(f"The schema registry did not take the schema (HTTP {reply.status}).")
    return struct.pack(">bI", 0, registered.id)


def opening(request_id: str, context: Mapping[str, str]) -> bytes:
    """The fields before the timestamp, which a notification's events share."""
    sources = map(_optional, map(context.get, _SOURCES.values()))
    return b"".join((_text(request_id), _NAMES, *sources, _TYPE))


def record(start: bytes, timestamp_ms: int, context_json: bytes) -> bytes:
    return b"".join((start, _number(timestamp_ms), _NO_USER, _number(len(context_json)), context_json))


@functools.lru_cache(maxsize=4096)
def _number(value: int) -> bytes:
    """Zigzag, which only doubles a number that is not negative, then seven bits to a byte."""
    rest, encoded = value << 1, bytearray()
    while rest > 0x7F:
        encoded.append(rest & 0x7F | 0x80)
        rest >>= 7
    encoded.append(rest)
    return bytes(encoded)


def _text(value: str) -> bytes:
    encoded = value.encode()
    return _number(len(encoded)) + encoded


@functools.lru_cache(maxsize=256)
def _optional(value: str | None) -> bytes:
    return b"\0" if value is None else b"\2" + _text(value)


_NAMES = _text(APPLICATION) + _text(ACTION)
_TYPE = _text("SYSTEM_EVENT")
_NO_USER = _optional(None) * len(_USER_FIELDS)
