import operator
from fractions import Fraction
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from switchboard.activities import Activity, facts_of
from switchboard.matching import current
from switchboard.matching.index import LEAF_SIZE, Index
from switchboard.models import TriggerGroup, TriggerGroupChange
from tests.switchboard.conftest import on, where

TEXT_OF = {"1": "1", "1.0": "1", "2.5": "2.5", "-3": "-3", "10": "10", "True": "true"}
SCALARS = st.sampled_from([1, 1.0, 2.5, -3, 10, True, "1", "01", "9", "true", "", "a", "ab", "b"])
KEYS = st.sampled_from("ab")
MESSAGES = st.recursive(
    SCALARS | st.none(), lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=8
)
WORDS = st.sampled_from(["a", "ab", "1"])
ACTIVITIES = st.builds(
    Activity, st.just(""), st.none(), WORDS, WORDS | st.just(""), st.dictionaries(KEYS, WORDS), MESSAGES
)
TRIGGERS = st.builds(
    lambda field, how, values: {"kind": field[0], "name": field[1], "operator": how, "values": values},
    st.sampled_from(
        [("topic", ""), ("service", ""), ("attribute", "a"), *(("property", p) for p in ("a", "b", "a.b"))]
    ),
    st.sampled_from(["equals", "not_equals", "greater", "less", "prefix", "exists"]),
    st.lists(SCALARS, min_size=1, max_size=3),
)
EDITS = st.lists(
    st.tuples(st.integers(0, 25), st.none() | st.lists(TRIGGERS, min_size=1, max_size=3)), min_size=20, max_size=50
)


def spread(value):
    return [each for item in value for each in spread(item)] if isinstance(value, list) else [value]


def text(value):
    return value if isinstance(value, str) else TEXT_OF[str(value)]


def number(value):
    try:
        return Fraction(value)
    except ValueError:
        return None


def beyond(compare, value, bound):
    if number(bound) is None:
        return compare(value, bound)
    return number(value) is not None and compare(number(value), number(bound))


def reference_passes(trigger, activity):
    if trigger["kind"] == "property":
        found = [activity.message]
        for key in trigger["name"].split("."):
            found = [each[key] for each in spread(found) if isinstance(each, dict) and each.get(key) is not None]
    elif trigger["kind"] == "attribute":
        found = [value for name, value in activity.attributes.items() if name == trigger["name"]]
    else:
        found = list(filter(None, [getattr(activity, trigger["kind"])]))
    texts = [text(each) for each in spread(found) if each is not None and not isinstance(each, dict)]
    pairs = [(each, text(value)) for each in texts for value in trigger["values"]]
    return {
        "exists": bool(found),
        "equals": any(a == b for a, b in pairs),
        "not_equals": bool(pairs) and all(a != b for a, b in pairs),
        "prefix": any(a.startswith(b) for a, b in pairs),
        "greater": any(beyond(operator.gt, a, b) for a, b in pairs),
        "less": any(beyond(operator.lt, a, b) for a, b in pairs),
    }[trigger["operator"]]


def put(index, name, triggers):
    index.put(
        name,
        TriggerGroup(name=name, triggers=[{"name": "", "operator": "equals"} | t for t in triggers]).encoded_rule(),
    )


# Small limits make a deep tree of few groups.
@mock.patch.multiple("switchboard.matching.index", LEAF_SIZE=1, MOST_PLACES=4)
@settings(max_examples=60)
@given(EDITS, st.lists(ACTIVITIES, min_size=4, max_size=8))
def test_index_agrees_with_a_plain_matcher_through_any_edits(edits, activities):
    index, groups = Index(), {}
    for step, (key, triggers) in enumerate(edits):
        if triggers:
            put(index, str(key), triggers)
            groups[str(key)] = triggers
        else:
            index.remove(str(key))
            groups.pop(str(key), None)
        for activity in activities if step % 5 == 4 else ():
            expected = [name for name, group in groups.items() if all(reference_passes(t, activity) for t in group)]
            assert sorted(rule.name for rule in index.matches(facts_of(activity))) == sorted(expected)


@pytest.mark.parametrize(
    "triggers_of",
    [
        lambda n: [on("orders"), where("kind", "paid"), where("id", n)],
        lambda n: [where("x", n % 10), where("y", n // 10 % 10), where("z", n // 100)],
        lambda n: [on("orders"), where("code", f"{n}-", operator="prefix")],
        lambda n: [on("orders"), where("id", 6 if n == 7 else 7 + n, operator="greater")],
        lambda n: [on("orders"), where(f"flags.{n}", operator="exists")],
    ],
)
def test_an_activity_is_compared_with_a_handful_of_a_thousand_groups(triggers_of):
    index = Index()
    for n in range(1000):
        put(index, str(n), triggers_of(n))
    message = {"kind": "paid", "id": 7, "x": 7, "y": 0, "z": 0, "code": "7-a", "flags": {"7": 1}}
    facts = facts_of(Activity("", None, "orders", "", {}, message))

    assert [rule.name for rule in index.matches(facts)] == ["7"]
    assert len(index.candidates(facts)) <= LEAF_SIZE


def test_groups_with_many_values_in_many_triggers_do_not_multiply():
    index = Index()
    for n in range(10):
        put(index, str(n), [where(key, *range(200)) for key in "abcde"])

    assert len(index.matches(facts_of(Activity("", None, "t", "", {}, dict.fromkeys("abcde", 5))))) == 10


def test_a_change_reaches_the_very_next_activity_without_a_rebuild(board, monkeypatch):
    board.follow("first")
    assert board.publish() == 1
    monkeypatch.setattr(current.CurrentIndex, "_rebuild", None)

    board.follow("second")
    board.api.setting("rate_limit.count", 5)
    assert board.publish() == 2
    board.follow("second", on("other"))
    assert board.publish() == 1
    board.api.ok("DELETE", "trigger-groups/first")
    assert board.publish() == 0


def test_a_process_that_slept_through_the_trimming_of_the_log_catches_up(board):
    board.follow("first")
    board.publish()
    board.follow("second")
    board.follow("third")
    TriggerGroupChange.objects.update(made_at="2020-01-01T00:00Z")
    current.forget_old_trigger_changes()

    assert TriggerGroupChange.objects.count() == 1
    assert board.publish() == 3
