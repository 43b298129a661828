"""The last look at deliveries before they go out: what was true when they were routed may no longer be."""

from collections.abc import Sequence
from datetime import UTC, datetime

from core.vocabulary import Channel, Priority
from notifications import lanes, planning, rate_limit, route, types
from notifications.entries import Change, Entry
from notifications.statuses import Reason, Status
from recipients.policy import Policy, policies
from recipients.suppression import suppressed

_CHANNELS = {channel.value: channel for channel in Channel}


def review(entries: Sequence[Entry], at: float, *, charge: bool = True) -> tuple[list[Entry], list[Change]]:
    """Split deliveries into those that may go at this time, and changes that skip or defer the others."""
    if not entries or lanes.medium_of(entries[0].lane) == lanes.CALLBACK:
        return list(entries), []
    people = [(entry.person, entry.payload.entity) for entry in entries]
    found = policies(set(people))
    dead = suppressed({(_CHANNELS[e.channel], e.address) for e in entries if e.channel != Channel.INBOX})
    switched_on, moment = planning.switched_on(), datetime.fromtimestamp(at, UTC)

    changes, limited = {}, []
    for entry, person in zip(entries, people, strict=True):
        policy, payload, channel = found[person], entry.payload, _CHANNELS[entry.channel]
        if reason := route.objection(channel, payload.type, payload.overrides, policy, switched_on):
            changes[entry.id] = Change(entry, Status.SKIPPED, reason)
        elif dead and (channel, entry.address) in dead:
            changes[entry.id] = Change(entry, Status.SKIPPED, Reason.SUPPRESSED, dead[channel, entry.address])
        elif _goes_into_digest(entry, policy):
            lane = lanes.lane(lanes.DIGEST, Priority.NORMAL)
            changes[entry.id] = Change(entry, Status.QUEUED, Reason.AWAITS_DIGEST, due_at=at, lane=lane)
        elif entry.priority != Priority.IMMEDIATE and (until := policy.quiet_until(moment, payload.time_zone)):
            changes[entry.id] = Change(entry, Status.QUEUED, Reason.QUIET_HOURS, due_at=until.timestamp())
        elif policy.rate_limit and not types.named(payload.type).exempt:
            limited.append((entry, policy.rate_limit))

    opens_at = rate_limit.admit(limited, charge=charge)
    for entry, _ in limited:
        if entry.id in opens_at:
            changes[entry.id] = Change(entry, Status.QUEUED, Reason.RATE_LIMITED, due_at=opens_at[entry.id])
    return [entry for entry in entries if entry.id not in changes], list(changes.values())


def _goes_into_digest(entry: Entry, policy: Policy) -> bool:
    payload = entry.payload
    if not (types.named(payload.type).digest_cron or (policy.wants_digest(payload.type) and not payload.overrides)):
        return False
    # A digest has no place for a secret, an attachment or a step of a fallback chain.
    stands_alone = entry.sensitive or entry.step or payload.is_digest or (payload.shared and payload.shared.email)
    return entry.channel == Channel.EMAIL and entry.priority != Priority.IMMEDIATE and not stands_alone
