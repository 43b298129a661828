"""A tree that leads from an activity's values to the few rules that could match it.

A leaf holds a handful of rules. When it overflows it becomes a node, which files each rule under the values of
its next trigger. Rules stay encoded, so that 100,000 of them take little memory and none of the collector's time.
"""

import bisect
import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from switchboard.activities import Facts, Field
from switchboard.matching import rules
from switchboard.matching.rules import Operator, Rule, Trigger

LEAF_SIZE = 4
MOST_PLACES = 1000
"""A rule is filed under each combination of its triggers' values, and goes no deeper than keeps those this few."""

Subtree: TypeAlias = "_Node | tuple[str, ...]"

_ANY_VALUE = ("",)


class Index:
    def __init__(self) -> None:
        self._root: Subtree = ()
        self._by_name: dict[str, str] = {}

    def put(self, name: str, encoded: str) -> None:
        self.remove(name)
        self._by_name[name] = encoded
        self._root = _with(self._root, encoded, rules.decode(encoded).triggers, 0)

    def remove(self, name: str) -> None:
        if encoded := self._by_name.pop(name, None):
            self._root = _without(self._root, encoded, rules.decode(encoded).triggers, 0)

    def matches(self, facts: Facts) -> list[Rule]:
        candidates = map(rules.decode, self.candidates(facts))
        return [rule for rule in candidates if all(trigger.passes(facts) for trigger in rule.triggers)]

    def candidates(self, facts: Facts) -> set[str]:
        found: set[str] = set()
        waiting = [self._root]
        while waiting:
            subtree = waiting.pop()
            if isinstance(subtree, tuple):
                found.update(subtree)
                continue
            found |= subtree.ended
            for field in subtree.branches.keys() & facts.keys():
                for operator, branch in subtree.branches[field].items():
                    waiting += branch.reached(operator, facts[field])
        return found


class _Node:
    __slots__ = ("branches", "ended")

    def __init__(self) -> None:
        self.ended: set[str] = set()
        """Rules that have no further trigger to be filed under."""
        self.branches: dict[Field, dict[Operator, _Branch]] = {}


class _Branch:
    """The subtrees of one field and operator, by the trigger's value."""

    def __init__(self) -> None:
        self.children: dict[str, Subtree] = {}

    def store(self, value: str, child: Subtree) -> None:
        if not child or value not in self.children:
            self.__dict__.pop("_lengths", None)
            self.__dict__.pop("_bounds", None)
        if child:
            self.children[value] = child
        else:
            del self.children[value]

    def reached(self, operator: Operator, found: Sequence[str]) -> list[Subtree]:
        values: Iterable[str]
        if operator is Operator.EQUALS:
            values = set(found)
        elif operator is Operator.PREFIX:
            values = {text[:length] for text in found for length in self._lengths}
        elif operator in (Operator.GREATER, Operator.LESS):
            numbers, texts = self._bounds
            values = _passed(numbers, operator, rules.numbers_among(found)) + _passed(texts, operator, found)
        else:
            values = _ANY_VALUE
        return [self.children[value] for value in values if value in self.children]

    @functools.cached_property
    def _lengths(self) -> set[int]:
        return set(map(len, self.children))

    @functools.cached_property
    def _bounds(self) -> tuple[list[tuple[Any, str]], list[tuple[Any, str]]]:
        """The values that are numbers and those that are not, each in order and paired with what it compares as."""
        read = [(rules.as_number(value), value) for value in self.children]
        return (
            sorted(pair for pair in read if pair[0] is not None),
            sorted((value, value) for number, value in read if number is None),
        )


def _passed(bounds: Sequence[tuple[Any, str]], operator: Operator, found: Sequence[Any]) -> list[str]:
    if not found:
        return []
    if operator is Operator.GREATER:
        passed = bounds[: bisect.bisect_left(bounds, max(found), key=lambda pair: pair[0])]
    else:
        passed = bounds[bisect.bisect_right(bounds, min(found), key=lambda pair: pair[0]) :]
    return [value for _, value in passed]


def _filed_under(trigger: Trigger) -> Sequence[str]:
    return _ANY_VALUE if trigger.operator in (Operator.NOT_EQUALS, Operator.EXISTS) else trigger.values


def _ends_at(triggers: Sequence[Trigger], depth: int) -> bool:
    return depth == len(triggers) or math.prod(len(_filed_under(t)) for t in triggers[: depth + 1]) > MOST_PLACES


def _with(subtree: Subtree, encoded: str, triggers: Sequence[Trigger], depth: int) -> Subtree:
    if isinstance(subtree, tuple):
        if len(subtree) < LEAF_SIZE:
            return (*subtree, encoded)
        leaf, subtree = subtree, _Node()
        for other in leaf:
            _with(subtree, other, rules.decode(other).triggers, depth)
    if _ends_at(triggers, depth):
        subtree.ended.add(encoded)
        return subtree
    trigger = triggers[depth]
    branch = subtree.branches.setdefault((trigger.kind, trigger.name), {}).setdefault(trigger.operator, _Branch())
    for value in _filed_under(trigger):
        branch.store(value, _with(branch.children.get(value, ()), encoded, triggers, depth + 1))
    return subtree


def _without(subtree: Subtree, encoded: str, triggers: Sequence[Trigger], depth: int) -> Subtree:
    if isinstance(subtree, tuple):
        return tuple(other for other in subtree if other != encoded)
    if _ends_at(triggers, depth):
        subtree.ended.remove(encoded)
    else:
        trigger = triggers[depth]
        by_operator = subtree.branches[trigger.kind, trigger.name]
        branch = by_operator[trigger.operator]
        for value in _filed_under(trigger):
            branch.store(value, _without(branch.children[value], encoded, triggers, depth + 1))
        if not branch.children:
            del by_operator[trigger.operator]
        if not by_operator:
            del subtree.branches[trigger.kind, trigger.name]
    return subtree if subtree.ended or subtree.branches else ()
