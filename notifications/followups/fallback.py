"""Moving along a chain of channels. Each step is decided from the rows as they stand, so order does not matter."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence

from core import database
from core.vocabulary import Channel
from notifications import doorbell, ledger, settling
from notifications.entries import Change, Entry
from notifications.models import Delivery
from notifications.planning import fallback_due
from notifications.statuses import Reason, Status

_GAVE_UP = {Status.FAILED, Status.EXPIRED, Status.SKIPPED}


def _may_move_a_chain(change: Change) -> bool:
    return change.entry.watched and (change.status in _GAVE_UP or change.status == Status.DELIVERED)


@settling.follows(_may_move_a_chain)
def move_chains(changes: Sequence[Change]) -> None:
    for chain in _chains_of([change.entry for change in changes]):
        _make(_next_step(chain))


def note_read(delivery_ids: Collection[str]) -> None:
    for chain in _chains_of([entry for entry in ledger.read(delivery_ids) if entry.watched]):
        _make(_drop_the_rest(chain))


def _chains_of(entries: Sequence[Entry]) -> list[list[Entry]]:
    if not entries:
        return []
    # Two devices that fail at once would otherwise each see the other still trying.
    database.lock("fallback")
    recipients = {(entry.notification_id, entry.position) for entry in entries}
    notifications, positions = zip(*recipients, strict=True)
    chains = defaultdict(list)
    for entry in ledger.entries_of(Delivery.objects.filter(notification__in=notifications, position__in=positions)):
        if (entry.notification_id, entry.position) in recipients:
            chains[entry.notification_id, entry.position].append(entry)
    return list(chains.values())


def _is_held(entry: Entry) -> bool:
    return entry.status == Status.QUEUED and entry.reason == Reason.FALLBACK_WAITS


def _next_step(chain: Sequence[Entry]) -> list[Change]:
    held = list(filter(_is_held, chain))
    if not held:
        return []
    # An inbox takes everything at once, so in a chain with a time limit only a read counts.
    unproven = Channel.INBOX if held[0].payload.fallback_after else None
    if any(entry.status == Status.DELIVERED and entry.channel != unproven for entry in chain):
        return _drop_the_rest(chain)
    started = [entry for entry in chain if not _is_held(entry)]
    next_step = min(entry.payload.step for entry in held)
    if held[0].payload.fallback_after:
        # With a time limit, steps before the latest have already had their time.
        latest = {entry.fallback_for for entry in held if entry.payload.step == next_step}
        channels = {entry.channel for entry in started if entry.id in latest}
        started = [entry for entry in started if entry.channel in channels]
    if any(entry.status not in _GAVE_UP for entry in started):
        return []
    now = time.time()
    return [
        Change(entry, Status.QUEUED, Reason.FALLBACK_WAITS, due_at=fallback_due(entry, now, ahead))
        if (ahead := entry.payload.step - next_step)
        else Change(entry, Status.QUEUED, due_at=now)
        for entry in held
    ]


def _drop_the_rest(chain: Sequence[Entry]) -> list[Change]:
    return [Change(entry, Status.SKIPPED, Reason.FALLBACK_UNUSED) for entry in chain if _is_held(entry)]


def _make(changes: Sequence[Change]) -> None:
    doorbell.ring_on_commit(change.entry.lane for change in settling.settle(changes) if change.due_at)
