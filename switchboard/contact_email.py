"""The email contact method: other producers' records on OutNewNotification that are tagged for it."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import msgspec
from django.conf import settings
from django.db import transaction

from core import json_input
from core.errors import Refused
from core.kafka import outbox
from core.kafka.consuming import Received
from core.vocabulary import Channel
from notifications import orders
from notifications.accept import accept_each
from notifications.dead_letters import headers
from notifications.dead_letters.models import DeadLetter, Kind
from notifications.intake.checking import Name
from notifications.intake.shapes import convert
from notifications.intake.topics import dead_letters_of
from notifications.submissions import Addressee, Submission
from recipients import directory
from recipients.profiles import Lookup, Profile
from switchboard import addressing, topics
from switchboard.digests import default_template
from templates_app import catalog

CALLER = f"kafka:{topics.NEW_NOTIFICATION}"

_FIRST_TIMESTAMP = "visnyk-first-timestamp"


class NewNotification(msgspec.Struct, rename="camel"):
    user_id: Annotated[str, msgspec.Meta(min_length=1, max_length=255)]
    unique_id: Name | None = None
    realm: Annotated[str, msgspec.Meta(max_length=64)] = ""
    template: Name | None = None
    data: dict[str, Any] = {}
    subject: str = ""
    message: str = ""

    @property
    def lookup(self) -> Lookup:
        return Lookup(self.realm.lower() or settings.DEFAULT_REALM, self.user_id, label=self.unique_id or "")


def store(records: Sequence[Received]) -> None:
    """Raises TryLater while the directory is away, so that the records are read again."""
    bodies, refused = [], []
    for record in records:
        if (topics.TAG_HEADER, topics.EMAIL_TAG.encode()) in record.headers:
            try:
                bodies.append((record, convert(json_input.parse(record.value or b""), NewNotification)))
            except Refused as error:
                refused.append((record, error))
    profiles = directory.look_up({body.lookup for _, body in bodies if body.unique_id})

    addressed = []
    for record, body in bodies:
        try:
            addressed.append((record, _submission(record, body, profiles)))
        except Refused as error:
            refused.append((record, error))
    with transaction.atomic():
        results = accept_each([submission for _, submission in addressed])
        for (record, _), result in zip(addressed, results, strict=True):
            if isinstance(result, Refused):
                refused.append((record, result))
        for record, refusal in refused:
            _dead_letter(record, refusal)


def _submission(record: Received, body: NewNotification, profiles: Mapping[Lookup, Profile]) -> Submission:
    lookup = body.lookup
    addressee = Addressee(body.user_id, lookup.realm)
    if lookup.label:
        addressee = addressing.labelled(lookup, profiles[lookup])
        if Channel.EMAIL not in addressee.addresses:
            raise Refused.because("uniqueId", "The address with this label is not an email address.")
    if body.template:
        template, family, data = body.template, default_template.unless_stored(body.template), body.data
    elif body.message:
        family = catalog.pinned((catalog.literal(Channel.EMAIL).id,))
        template, data = family.name, {"subject": body.subject, "message": body.message}
    else:
        raise Refused.because("template", "Give a template, or a subject and a message.")
    return Submission(
        caller=CALLER,
        may_be_urgent=True,
        template=template,
        family=family,
        recipients=[addressee],
        data=data,
        subject=body.subject,
        channels=[Channel.EMAIL],
        arrived_at=max(_first_timestamp_ms(record), 0) / 1000 or None,
        identity=record.identity,
    )


def _first_timestamp_ms(record: Received) -> int:
    """A replay does not start the lifetime again."""
    earlier = headers.text(record, _FIRST_TIMESTAMP)
    return int(earlier) if earlier.isdecimal() and len(earlier) < 20 else record.timestamp_ms


def _dead_letter(record: Received, error: Refused) -> None:
    """It is kept as a record to publish, so that replaying it brings it back to this consumer."""
    value, key = record.value, record.key
    kept = [*record.headers, (_FIRST_TIMESTAMP, str(record.timestamp_ms).encode())]
    if sensitive := _is_sensitive(record):
        value, key, kept = None, None, [(headers.SENSITIVE, b"true")]
    letter = {"kind": Kind.UNPUBLISHED, "topic": topics.NEW_NOTIFICATION, "reason": str(error), "sensitive": sensitive}
    _, is_new = DeadLetter.objects.get_or_create(
        identity=record.identity, defaults={**letter, "value": value, "key": key, "headers": outbox.pack_headers(kept)}
    )
    if is_new:
        described = [*kept, *headers.describing(record, type(error).__name__, str(error))]
        outbox.publish([outbox.Record(dead_letters_of(topics.NEW_NOTIFICATION), value, key, described)])


def _is_sensitive(record: Received) -> bool:
    try:
        document = json_input.parse(record.value or b"")
    except Refused:
        return False
    family = catalog.family(str(document.get("template"))) if isinstance(document, dict) else None
    return family is not None and orders.is_sensitive(family)
