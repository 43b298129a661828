"""Records that could not be used: kept with their reason, and published to the dead-letter topic as Spring does."""

import base64
import binascii
import contextlib
from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import receiver

from core.errors import Refused
from core.ids import new_id
from core.kafka import outbox
from core.kafka.consuming import Received
from notifications.dead_letters import headers
from notifications.dead_letters.models import DeadLetter, Kind
from notifications.intake import topics, user_records

TOO_LARGE = "The broker refuses it as too large. Raise the topic's max.message.bytes, then replay it."


@transaction.atomic
def add_records(refused: Sequence[tuple[Received, Refused]]) -> None:
    """A record that is read again is added once."""
    known = DeadLetter.objects.filter(identity__in=[record.identity for record, _ in refused])
    identities = set(known.values_list("identity", flat=True))
    letters, records = [], []
    for record, error in refused:
        if record.identity in identities:
            continue
        letter = _letter_for(record, str(error))
        added = headers.describing(record, type(error).__name__, str(error), list(map(str, error.faults[:100])))
        topic = topics.dead_letters_of(letter.topic)
        if letter.sensitive:
            records.append(outbox.Record(topic, None, None, [*added, (headers.SENSITIVE, b"true")], record.partition))
        else:
            records.append(outbox.Record(topic, record.value, record.key, [*record.headers, *added], record.partition))
        letters.append(letter)
    DeadLetter.objects.bulk_create(letters, ignore_conflicts=True)
    outbox.publish(records)


def adopt(records: Sequence[Received]) -> QuerySet[DeadLetter]:
    """The letters that a dead-letter topic's records stand for. Those that another service wrote are added."""
    letters = {letter.identity: letter for letter in map(_adopted, records)}
    # Whoever copies a record back may have corrected it.
    DeadLetter.objects.bulk_create(
        letters.values(), update_conflicts=True, unique_fields=["identity"], update_fields=["value"]
    )
    adopted = DeadLetter.objects.filter(identity__in=letters)
    adopted.filter(sensitive=True).update(value=None)
    return adopted


def record_at(identity: str, value: bytes | None = None) -> Received:
    """Takes a record's identity, or that of a notification which came from it."""
    topic, partition, offset, timestamp_ms = identity.split(":")[:4]
    return Received(topic, int(partition), int(offset), int(timestamp_ms), None, value, ())


@receiver(outbox.too_large)
def keep_unpublished(record: outbox.Record, **_: Any) -> None:
    DeadLetter.objects.create(
        kind=Kind.UNPUBLISHED,
        identity=new_id(),
        topic=record.topic,
        reason=TOO_LARGE,
        value=record.value,
        key=record.key,
        headers=outbox.pack_headers(record.headers),
    )


def _adopted(record: Received) -> DeadLetter:
    reason, is_sensitive = headers.reason(record), bool(headers.text(record, headers.SENSITIVE))
    if delivery_id := headers.delivery_id(record):
        topic = topics.source_of(record.topic)
        return DeadLetter(kind=Kind.DELIVERY, identity=delivery_id, topic=topic, reason=reason, sensitive=is_sensitive)
    letter = _letter_for(headers.original(record)._replace(value=_unwrapped(record.value)), reason)
    if letter.sensitive:
        letter.reason = "Another service gave a reason, which is not kept since it may quote the record."
    letter.sensitive |= is_sensitive
    return letter


def _letter_for(record: Received, reason: str) -> DeadLetter:
    names = user_records.template_names(record.value)
    sensitive = user_records.is_sensitive(names)
    return DeadLetter(
        kind=Kind.RECORD,
        identity=record.identity,
        topic=topics.source_of(record.topic),
        template=names[0] if names else "",
        reason=reason,
        sensitive=sensitive,
        value=None if sensitive else record.value,
    )


def _unwrapped(value: bytes | None) -> bytes | None:
    """The Java service writes a record that it could not read as a JSON string of base64."""
    if value and value.startswith(b'"'):
        with contextlib.suppress(binascii.Error):
            return base64.b64decode(value.strip(b'"'), validate=True)
    return value
