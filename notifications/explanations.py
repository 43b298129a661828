"""A delivery as people are shown it, in the API and the admin alike."""

from collections.abc import Mapping
from datetime import UTC, datetime
from uuid import UUID

import msgspec
from django.utils import timezone

from notifications import lanes, ledger
from notifications.health import Hold
from notifications.models import Delivery
from notifications.statuses import Reason, Status


class ShownAttempt(msgspec.Struct):
    at: datetime
    outcome: str
    provider: str | None
    detail: str | None


class ShownDelivery(msgspec.Struct):
    id: UUID
    position: int
    recipient: str | None
    channel: str | None
    address: str | None
    status: Status
    reason: str | None
    explanation: str | None
    attempts: list[ShownAttempt]
    due_at: datetime | None
    expires_at: datetime
    updated_at: datetime
    provider: str | None
    reference: str | None
    fallback_for: UUID | None


def why(delivery: Delivery, holds: Mapping[str, Hold]) -> Hold:
    if delivery.status == Status.SENDING:
        return Hold(Reason.NONE)
    is_due = delivery.status == Status.QUEUED and delivery.due_at is not None and delivery.due_at <= timezone.now()
    if is_due and (hold := holds.get(lanes.medium_of(delivery.lane))):
        return hold
    if delivery.status == Status.QUEUED and not delivery.reason:
        return Hold(Reason.IN_LINE)
    return Hold(Reason(delivery.reason), delivery.detail)


def shown(delivery: Delivery, holds: Mapping[str, Hold]) -> ShownDelivery:
    reason, detail = why(delivery, holds)
    attempts = [
        ShownAttempt(datetime.fromtimestamp(each.at, UTC), each.outcome, each.provider or None, each.detail or None)
        for each in ledger.attempts_in(delivery.attempts)
    ]
    return ShownDelivery(
        delivery.id,
        delivery.position,
        delivery.recipient or None,
        delivery.channel or None,
        delivery.address or None,
        Status(delivery.status),
        reason.value or None,
        reason.explained(detail) or None,
        attempts,
        delivery.due_at,
        delivery.expires_at,
        delivery.updated_at,
        delivery.provider or None,
        delivery.reference or None,
        delivery.fallback_for,
    )
