"""The test action: which of a group's triggers a sample activity passes. Nothing is stored or sent."""

from typing import Any

import msgspec

from switchboard.activities import Activity, Kind, facts_of
from switchboard.matching.rules import Operator, Trigger
from switchboard.models import TriggerGroup

MOST_SHOWN = 20


class TriedTrigger(msgspec.Struct):
    kind: Kind
    name: str
    operator: Operator
    values: list[Any]
    passed: bool
    found: list[str] | None
    """The sample's values, as they were compared. Null when it has no such field."""


class Trial(msgspec.Struct):
    matches: bool
    triggers: list[TriedTrigger]


def try_out(group: TriggerGroup, sample: Activity) -> Trial:
    facts, tried = facts_of(sample), []
    for stored in group.triggers:
        trigger = Trigger.of(stored)
        found = facts.get((trigger.kind, trigger.name))
        shown = found and found[:MOST_SHOWN]
        tried.append(
            TriedTrigger(trigger.kind, trigger.name, trigger.operator, stored["values"], trigger.passes(facts), shown)
        )
    return Trial(all(each.passed for each in tried), tried)
