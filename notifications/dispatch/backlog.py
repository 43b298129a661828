"""The calls that a pump has claimed from some lanes and not yet handed to a connection."""

import time
from collections import defaultdict, deque
from collections.abc import Sequence

from notifications import gate, ledger, settling, unsubscribing
from notifications.dispatch.calls import Call
from notifications.dispatch.claiming import Watch, screen
from notifications.dispatch.health import Health
from notifications.entries import Entry, given_back
from templates_app import catalog

LARGEST_CLAIM = 500
CLAIM_SECONDS = 0.2
"""A claim is sized to about this much work, so little waits here, beyond the reach of a cancel or an opt-out."""


class Backlog:
    def __init__(self, lane_names: Sequence[str], urgent: bool) -> None:
        self.watch = Watch(lane_names)
        self.urgent = urgent
        self.calls: deque[Call] = deque()
        self._last_claim = (0, 0.0)

    def refill(
        self, at_least: int, at_most: int | None, batch_size: int, health: Health, suspect_in_hand: bool
    ) -> None:
        count, claimed_at = self._last_claim
        pace = count / max(time.monotonic() - claimed_at, 0.001)
        limit = min(max(at_least, min(int(pace * CLAIM_SECONDS), count * 4)), at_most or LARGEST_CLAIM, LARGEST_CLAIM)
        claimed = self.watch.claim(limit, suspect_in_hand=suspect_in_hand)
        if not claimed:
            return
        self._last_claim = (len(claimed), time.monotonic())
        entries, ended = screen(claimed)
        ledger.attach_shared(entries)
        entries, held_back = gate.review(entries, time.time())
        if entries:
            self._queue_calls(entries, batch_size, health)
        settling.settle(ended + held_back)

    def give_back(self, waiting_since: float = float("inf")) -> None:
        """Return to the ledger the calls that could have started before the time."""
        if stale := [call for call in self.calls if call.not_before < waiting_since]:
            settling.settle([given_back(entry) for call in stale for entry in call.entries])
            self.calls = deque(call for call in self.calls if call.not_before >= waiting_since)

    def _queue_calls(self, entries: Sequence[Entry], batch_size: int, health: Health) -> None:
        by_version = defaultdict(list)
        for entry in entries:
            by_version[entry.version_id].append(entry)
        urls = unsubscribing.urls_for(entries)
        starts_at, gap = health.book(len(entries))
        for version_id, group in by_version.items():
            version = catalog.version(version_id)
            for start in range(0, len(group), batch_size):
                batch = group[start : start + batch_size]
                self.calls.append(Call(batch, version, urls, starts_at))
                starts_at += gap * len(batch)
