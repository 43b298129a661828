"""One person's deliveries, and the notifications that they belong to."""

from collections.abc import Iterator, Sequence
from typing import Any
from uuid import UUID

from django.db.models import Q

from core.ids import first_id_at
from core.personal_data import Identity
from notifications import explanations, ledger, operations
from notifications.console import finding, retention
from notifications.dead_letters import recording
from notifications.dead_letters.models import DeadLetter
from notifications.followups import callbacks
from notifications.models import HAS_SHORT_ADDRESS, Charge, Delivery, Notification, Poll

BATCH_SIZE = 500


def delivery_ids(who: Identity) -> list[UUID]:
    """A delivery that names someone else is theirs, even if it went to an address that the two share."""
    named = Delivery.objects.filter(recipient__gt="", recipient__in=who.ids, realm=who.person.realm)
    ids = set(named.values_list("id", flat=True))
    to_address = Delivery.objects.filter(HAS_SHORT_ADDRESS, address__in=who.addresses).defer("payload")
    for delivery in to_address.filter(Q(subject=who.person.subject) | Q(recipient="", subject="") if who.ids else Q()):
        if delivery.id not in ids:
            ids.update(finding.to_same_recipient(delivery).values_list("id", flat=True))
    return sorted(ids)


def export(ids: Sequence[UUID]) -> Iterator[dict[str, Any]]:
    for batch in _batches(ids):
        entries = ledger.read([id_.hex for id_ in batch])
        ledger.attach_shared(entries)
        payloads = {entry.id: entry.payload for entry in entries if not entry.sensitive}
        rows = Delivery.objects.filter(id__in=batch).select_related("notification").order_by("id")
        for delivery in rows.defer("payload", "notification__shared"):
            notification, payload = delivery.notification, payloads.get(delivery.id.hex)
            yield {
                "notification_id": notification.id,
                "accepted_at": notification.created_at,
                "template": notification.template,
                "type": notification.type,
                "context": notification.context,
                "data": payload and {**(payload.shared.data if payload.shared else {}), **payload.data},
                "delivery": explanations.shown(delivery, {}),
            }


def sensitive_among(ids: Sequence[UUID]) -> set[UUID]:
    sensitive = Delivery.objects.filter(sensitive=True).values_list("id", flat=True)
    return {id_ for batch in _batches(ids) for id_ in sensitive.filter(id__in=batch)}


def erase(ids: Sequence[UUID]) -> None:
    for batch in _batches(ids):
        deliveries = Delivery.objects.filter(id__in=batch)
        operations.cancel(deliveries)
        for delivery in deliveries.filter(watched=True, notification__callback_url__gt="").defer("payload"):
            _remove_callbacks_about(delivery)
        notifications = Notification.objects.filter(id__in=set(deliveries.values_list("notification", flat=True)))
        ledger.remove(deliveries)
        retention.keep_only_identity(retention.without_deliveries(notifications))
        Poll.objects.filter(delivery_id__in=batch).delete()
        Charge.objects.filter(delivery_id__in=batch).delete()
        recording.erase(DeadLetter.objects.filter(identity__in=[id_.hex for id_ in batch]))


def _remove_callbacks_about(delivery: Delivery) -> None:
    made = (delivery.id, first_id_at(delivery.updated_at.timestamp() + 60))
    meanwhile = Notification.objects.filter(caller=callbacks.CALLER, id__range=made)
    ledger.remove(Delivery.objects.filter(notification__in=meanwhile, payload__contains=str(delivery.id)))


def _batches(ids: Sequence[UUID]) -> Iterator[Sequence[UUID]]:
    return (ids[start : start + BATCH_SIZE] for start in range(0, len(ids), BATCH_SIZE))
