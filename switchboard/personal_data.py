"""What the switchboard keeps of a person: their notification groups, with the triggers and matches of those."""

from typing import Any

import msgspec
from django.db.models import Q, QuerySet
from django.dispatch import receiver

from core.personal_data import Identity, erasing, exporting
from recipients import directory
from recipients.profiles import Lookup
from switchboard.api.bodies import NotificationGroupSerializer, TriggerGroupSerializer
from switchboard.models import Match, NotificationGroup, TriggerGroup

RESOLVE_AT_ONCE = 200


@receiver(exporting)
def export(who: Identity, **_: Any) -> dict[str, Any]:
    groups = _groups_of(who)
    trigger_groups = TriggerGroup.objects.filter(notification_group__in=groups).select_related("notification_group")
    waiting = Match.objects.filter(group__in=groups).order_by("id").values_list("activity", flat=True)
    return {
        "notification_groups": list(NotificationGroupSerializer(groups, many=True).data),
        "trigger_groups": list(TriggerGroupSerializer(trigger_groups, many=True).data),
        "waiting_activities": list(map(msgspec.json.decode, waiting)),
    }


@receiver(erasing)
def erase(who: Identity, **_: Any) -> None:
    groups = _groups_of(who)
    TriggerGroup.objects.filter(notification_group__in=groups).delete()
    groups.delete()


def resolve_group_recipients() -> bool:
    """With Keycloak a group names a username, and erasure names a subject. Returns whether more may be waiting."""
    unresolved = NotificationGroup.objects.filter(subject__isnull=True)
    # At random, so that names in a realm that does not answer cannot keep the rest from their turn.
    names = unresolved.order_by("?").values_list("realm", "recipient")[:RESOLVE_AT_ONCE]
    profiles = directory.look_up({Lookup(realm, recipient, needs_addresses=False) for realm, recipient in names})
    answered = {lookup: profile for lookup, profile in profiles.items() if not profile.outage}
    for lookup, profile in answered.items():
        unresolved.filter(realm=lookup.realm, recipient=lookup.id).update(subject=profile.subject or "")
    return len(names) == RESOLVE_AT_ONCE and len(answered) == len(profiles)


def _groups_of(who: Identity) -> QuerySet[NotificationGroup]:
    # By id too: the directory may not have been asked yet, or the account may be gone from it.
    named = Q(subject=who.person.subject) | Q(recipient__in=who.ids)
    by_address = Q(address__in=who.addresses) & (Q(recipient="") if who.ids else Q())
    return NotificationGroup.objects.filter(Q(named, realm=who.person.realm) | by_address)
