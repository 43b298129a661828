"""One person in the records that are kept as dead letters. A record may name other people too."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from django.conf import settings

from core import json_input
from core.errors import Refused
from core.personal_data import Identity
from core.vocabulary import Channel
from notifications.dead_letters import recording
from notifications.dead_letters.models import DeadLetter
from recipients.addresses import normalise

_ADDRESS_FIELDS = {"email": Channel.EMAIL, "phone": Channel.SMS, "rnokpp": Channel.DIIA}


def export(who: Identity) -> Iterator[dict[str, Any]]:
    """Of a record that lists no recipients, the person's part cannot be told from the rest, and none is given."""
    for letter, _, theirs in _mentions(who):
        yield {
            "topic": letter.topic,
            "template": letter.template,
            "created_at": letter.created_at,
            "recipients": theirs,
        }


def erase(who: Identity) -> None:
    for letter, record, theirs in list(_mentions(who)):
        listed = record.get("recipients")
        # A recipient's place is part of its identity, so a replay needs the others to keep theirs.
        left = [None if each in theirs else each for each in listed] if isinstance(listed, list) else []
        if any(left):
            letter.value, letter.key = msgspec.json.encode({**record, "recipients": left}), None
            # A reason that another service gave may quote them.
            if re.search(_any_name(who), letter.reason, re.IGNORECASE):
                letter.reason = recording.ERASED
            letter.save()
        else:
            recording.erase(DeadLetter.objects.filter(pk=letter.pk))


def _any_name(who: Identity) -> str:
    return "|".join(map(re.escape, who.ids | who.addresses))


def _mentions(who: Identity) -> Iterator[tuple[DeadLetter, dict[str, Any], list[Any]]]:
    # Only as a recipient's id or address: a short id may equal any other value. An audit event escapes its quotes.
    keys = "|".join(["id", "userId", "uniqueId", "recipientName", *_ADDRESS_FIELDS])
    named = re.compile(rf'"(?:{keys})\\?"\s*:\s*\\?"(?:{_any_name(who)})\\?"', re.IGNORECASE)
    for letter in DeadLetter.objects.exclude(value=None).iterator(100):
        try:
            record = json_input.parse(bytes(letter.value or b""))
        except Refused:
            record = None
        if recipients := _recipients_of(record):
            if theirs := [each for each in recipients if _is_them(each, who)]:
                yield letter, record, theirs
        elif named.search(letter.text or ""):
            yield letter, {}, []


def _recipients_of(record: Any) -> list[dict[str, Any]]:
    if not isinstance(record, dict):
        return []
    listed = record.get("recipients", [record.get("recipient")])
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def _is_them(recipient: dict[str, Any], who: Identity) -> bool:
    realm = str(recipient.get("realm") or settings.DEFAULT_REALM).lower()
    return who.is_recipient(realm, str(recipient.get("id") or ""), _addresses_of(recipient))


def _addresses_of(recipient: dict[str, Any]) -> Iterator[str]:
    channels = recipient.get("channels")
    for holder in [recipient, *(channels if isinstance(channels, list) else ())]:
        for name, channel in _ADDRESS_FIELDS.items():
            if isinstance(holder, dict) and holder.get(name):
                with contextlib.suppress(ValueError):
                    yield normalise(channel, str(holder[name]))
