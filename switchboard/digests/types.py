"""Digests of a notification type: emails that the gate has moved to the ledger's digest lane.

A row there is first given its recipient's digest time. When that comes, every row of that recipient and type
ends as digested, in the transaction that accepts their digest.
"""

import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from core import database
from core.errors import Refused
from core.vocabulary import Channel, Priority
from notifications import gate, lanes, ledger, settling, types
from notifications.accept import accept
from notifications.dispatch.claiming import screen
from notifications.dispatch.outcomes import storable
from notifications.entries import Change, Entry
from notifications.models import Delivery
from notifications.rendering import render
from notifications.statuses import UNFINISHED, Reason, Status
from notifications.submissions import Addressee, AddressRule, Submission
from switchboard import schedules
from switchboard.digests import contents, default_template
from templates_app import catalog
from templates_app.languages import RenderFailed

LANE = lanes.lane(lanes.DIGEST, Priority.NORMAL)
CLAIM_SIZE = 100
PAGE_SIZE = 500
SECONDS_BEFORE_EXPIRY = 600
"""A digest goes this long before one of its emails would expire, if its own time is later."""


class Key(NamedTuple):
    """What the emails of one digest have in common."""

    address: str
    realm: str
    recipient: str
    type: str
    entity: str

    @classmethod
    def of(cls, entry: Entry) -> "Key":
        return cls(entry.address, entry.realm, entry.recipient, entry.payload.type, entry.payload.entity)


def send_type_digests() -> bool:
    """Returns whether more may be due."""
    if not ledger.has_due([LANE]):
        return False
    with transaction.atomic():
        # Two schedulers would each claim a part of one recipient's rows, and make a digest of it.
        database.lock("type digests")
        claimed = ledger.claim(LANE, CLAIM_SIZE)
        entries, ended = screen(claimed)
        # The gate leaves the detail empty, so a row that has one has waited already.
        settling.settle(ended + [_scheduled(entry) for entry in entries if not entry.detail])
        for key in {Key.of(entry) for entry in entries if entry.detail}:
            _send(key)
    return bool(claimed)


def _scheduled(entry: Entry) -> Change:
    schedule = types.named(entry.payload.type).digest_cron or schedules.DAILY
    zone = entry.payload.time_zone or settings.TIME_ZONE
    due_at = schedules.next_after(schedule, zone, datetime.fromtimestamp(entry.due_at or 0, UTC)).timestamp()
    detail = f"Its schedule is {schedule} in {zone}."
    if due_at > entry.expires_at - SECONDS_BEFORE_EXPIRY:
        due_at, detail = entry.expires_at - SECONDS_BEFORE_EXPIRY, f"{detail} It goes sooner, before it expires."
    return Change(entry, Status.QUEUED, Reason.AWAITS_DIGEST, detail, due_at)


def _send(key: Key) -> None:
    entries, listed = _gathered(key)
    if not entries:
        return
    kind, newest = types.named(key.type), entries[-1].payload
    addressee = Addressee(
        key.recipient,
        key.realm,
        {Channel.EMAIL: [key.address]},
        AddressRule.GIVEN_ONLY,
        newest.language,
        newest.time_zone,
    )
    submission = Submission(
        caller=contents.CALLER,
        may_be_urgent=True,
        template=default_template.NAME,
        family=default_template.unless_stored(default_template.NAME),
        recipients=[addressee],
        data=contents.variables(kind.description or kind.name, listed, Counter({kind.name: len(entries)})),
        channels=[Channel.EMAIL],
        # Under the type's own name, so that the digest's unsubscribe link stops what it holds.
        type=kind.name,
        priority=Priority.NORMAL,
        override_preferences=any(entry.payload.overrides for entry in entries),
        entity=key.entity,
        is_digest=True,
    )
    try:
        detail = f"Notification {UUID(accept([submission])[0])}."
        changes = [Change(entry, Status.SKIPPED, Reason.DIGESTED, detail) for entry in entries]
    except Refused as error:
        detail, retry_at = storable(f"The digest was refused: {error}"), time.time() + contents.RETRY_SECONDS
        changes = [Change(entry, Status.QUEUED, Reason.AWAITS_DIGEST, detail, retry_at) for entry in entries]
    for start in range(0, len(changes), PAGE_SIZE):
        settling.settle(changes[start : start + PAGE_SIZE])


def _gathered(key: Key) -> tuple[list[Entry], list[dict[str, Any]]]:
    """The rows that the digest stands for, and those of them that it lists. Rows that must not go are ended."""
    entries: list[Entry] = []
    listed: list[dict[str, Any]] = []
    held = 0
    for page in _locked_pages(key):
        live, ended = screen(page)
        ended += [change for change in gate.review(live, time.time(), charge=False)[1] if change.due_at is None]
        gone = {change.entry.id for change in ended}
        for entry in (entry for entry in live if entry.id not in gone):
            if contents.has_room(len(listed), held):
                try:
                    listed.append(_as_listed(entry))
                except RenderFailed as error:
                    ended.append(Change(entry, Status.FAILED, Reason.RENDER_FAILED, storable(str(error))))
                    continue
                held += len(listed[-1]["message"])
            # Only the count is needed from here on, and there may be very many.
            entry.payload.data, entry.payload.shared = {}, None
            entries.append(entry)
        settling.settle(ended)
    return entries, listed


def _locked_pages(key: Key) -> Iterator[list[Entry]]:
    waiting = Delivery.objects.filter(channel=Channel.EMAIL, address=key.address, lane=LANE, status__in=UNFINISHED)
    # Many recipients may share an address, and each has a digest of their own.
    ids = sorted(id_.hex for id_ in waiting.filter(recipient=key.recipient).values_list("id", flat=True))
    for start in range(0, len(ids), PAGE_SIZE):
        page = sorted(ledger.read(ids[start : start + PAGE_SIZE]), key=lambda entry: entry.id)
        yield ledger.renew([entry for entry in page if entry.due_at is not None and Key.of(entry) == key])


def _as_listed(entry: Entry) -> dict[str, Any]:
    ledger.attach_shared([entry])
    content = render(entry, catalog.version(entry.version_id))
    # An id begins with the time at which it was made, in milliseconds.
    accepted_at = datetime.fromtimestamp(int(entry.notification_id[:12], 16) / 1000, timezone.get_default_timezone())
    message = content.text[: contents.LISTED_BYTES]
    return {
        "id": str(UUID(entry.notification_id)),
        "time": accepted_at.isoformat(),
        "subject": content.subject,
        "message": message,
    }
