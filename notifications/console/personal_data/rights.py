"""Export and erasure of everything that is kept about one person."""

import logging
from typing import Any, cast
from uuid import UUID

import msgspec
from django.contrib.admin.models import LogEntry
from django.db import transaction
from django.db.models import Q, QuerySet

from channels.models import CapturedMessage
from core.personal_data import Identity, erasing, exporting
from core.vocabulary import Person
from inbox import store
from notifications.console.personal_data import in_dead_letters, in_ledger
from recipients.models import Address, Device, Preferences, Recipient, Suppression

logger = logging.getLogger(__name__)


def export(who: Identity) -> dict[str, Any]:
    """Sections by name. A sensitive notification is listed without its data."""
    ids = in_ledger.delivery_ids(who)
    entries = Recipient.objects.filter(**who.person._asdict())
    sections: dict[str, Any] = {
        "directory_entry": list(entries.values("realm", "subject", "language", "time_zone")),
        "addresses": list(Address.objects.filter(recipient__in=entries).values("kind", "address", "label")),
        "devices": list(Device.objects.filter(**who.person._asdict()).values("address", "label", "registered_at")),
        "preferences": [msgspec.json.decode(each.document) for each in _preferences(who)],
        "suppressions": list(_suppressions(who).values("channel", "address", "reason", "created_at")),
        "inbox": _inbox(who),
        "deliveries": list(in_ledger.export(ids)),
        "dead_letters": list(in_dead_letters.export(who)),
        "captured_messages": list(_captured(ids).values("channel", "address", "subject", "text", "created_at")),
    }
    for _, more in exporting.send(Identity, who=who):
        sections.update(cast(dict[str, Any], more))
    return sections


def as_json(sections: dict[str, Any]) -> bytes:
    return msgspec.json.format(msgspec.json.encode(sections))


def sizes(sections: dict[str, Any]) -> dict[str, int]:
    return {name: len(rows) for name, rows in sections.items() if rows}


@transaction.atomic
def erase(who: Identity, by: str) -> dict[str, int]:
    """Returns how many items each section had."""
    found = sizes(export(who))
    # First, since a staged row or a waiting digest could become a delivery after the ledger was searched.
    erasing.send(Identity, who=who)
    ids = in_ledger.delivery_ids(who)
    in_ledger.erase(ids)
    in_dead_letters.erase(who)
    own: list[QuerySet[Any]] = [model.objects.filter(**who.person._asdict()) for model in (Recipient, Device)]
    for rows in (*own, _preferences(who), _suppressions(who), _captured(ids), store.owned_by(who.person)):
        rows.delete()
    shown_as = [str(Recipient(**each._asdict())) for each in _people(who)]
    LogEntry.objects.filter(content_type__app_label="recipients", object_repr__in=shown_as).update(object_repr="Erased")
    logger.info("A person's data was erased by %s: %s", by, found)
    return found


def _inbox(who: Identity) -> list[Any]:
    messages = list(store.owned_by(who.person).values("id", "subject", "body", "created_at", "read_at", "archived"))
    # A message has its delivery's id.
    secret = in_ledger.sensitive_among([each["id"] for each in messages])
    return [{**each, "subject": None, "body": None} if each["id"] in secret else each for each in messages]


def _people(who: Identity) -> list[Person]:
    """Someone known only by an email address keeps their preferences under it."""
    return [who.person, *(Person("address", address) for address in who.addresses)]


def _preferences(who: Identity) -> QuerySet[Preferences]:
    return Preferences.objects.filter(Q(*(Q(**each._asdict()) for each in _people(who)), _connector=Q.OR))


def _suppressions(who: Identity) -> QuerySet[Suppression]:
    return Suppression.objects.filter(address__in=who.addresses)


def _captured(ids: list[UUID]) -> QuerySet[CapturedMessage]:
    theirs = {id_.hex for id_ in ids}
    captured = CapturedMessage.objects.values_list("pk", "delivery_id")
    return CapturedMessage.objects.filter(pk__in=[pk for pk, delivery_id in captured if delivery_id in theirs])
