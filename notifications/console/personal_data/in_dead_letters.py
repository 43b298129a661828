"""One person in the records that are kept as dead letters. A record may name other people too."""

from collections.abc import Iterator
from typing import Any

import msgspec
from django.conf import settings

from core import json_input
from core.errors import Refused
from notifications.console.personal_data.identity import Identity, as_address
from notifications.dead_letters.models import DeadLetter


def export(who: Identity) -> Iterator[dict[str, Any]]:
    """Of a record that cannot be read, the person's part cannot be told from the others', and none is given."""
    for letter, _, theirs in _mentions(who):
        yield {"topic": letter.topic, "created_at": letter.created_at, "recipients": theirs}


def erase(who: Identity) -> None:
    for letter, record, theirs in list(_mentions(who)):
        listed = record.get("recipients")
        # A recipient's place is part of its identity, so a replay needs the others to keep theirs.
        left = [None if each in theirs else each for each in listed] if isinstance(listed, list) else []
        if any(left):
            letter.value, letter.key = msgspec.json.encode({**record, "recipients": left}), None
            letter.save()
        else:
            letter.delete()


def _mentions(who: Identity) -> Iterator[tuple[DeadLetter, dict[str, Any], list[Any]]]:
    for letter in DeadLetter.objects.exclude(value=None).iterator(100):
        value = bytes(letter.value or b"")
        try:
            record = json_input.parse(value)
        except Refused:
            record = None
        if recipients := _recipients_of(record):
            if theirs := [each for each in recipients if _is_them(each, who)]:
                yield letter, record, theirs
        elif any(f'"{name}"'.lower().encode() in value.lower() for name in who.ids | who.addresses):
            yield letter, {}, []


def _recipients_of(record: Any) -> list[dict[str, Any]]:
    if not isinstance(record, dict):
        return []
    listed = record.get("recipients", [record.get("recipient")])
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def _is_them(recipient: dict[str, Any], who: Identity) -> bool:
    if recipient.get("id") and who.ids:
        realm = str(recipient.get("realm") or settings.DEFAULT_REALM).lower()
        return str(recipient["id"]) in who.ids and realm == who.person.realm
    channels = recipient.get("channels")
    holders = [recipient, *(channels if isinstance(channels, list) else ())]
    given = (each.get(name) for each in holders if isinstance(each, dict) for name in ("email", "phone", "rnokpp"))
    return any(as_address(str(address)) in who.addresses for address in given if address)
