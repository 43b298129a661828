"""Works out what a set of saves and deletions would change, and whether every template would still compile."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from core.errors import Fault, Refused
from templates_app import drafts, registry
from templates_app.drafts import Draft, Key, Partial
from templates_app.models import Template
from templates_app.partials import Pins, named_in, pin
from templates_app.rendering import Version, compile_version
from templates_app.signals import type_named


class Unusable(Refused):
    """Says which template each fault is in. That may be one that only uses what was to be changed."""

    def __init__(self, by_template: Mapping[Key, list[Fault]], asked: Collection[Key]) -> None:
        self.by_template = by_template
        super().__init__(
            fault if key in asked else Fault("", f"This would break {key}, which uses it: {fault}")
            for key, faults in by_template.items()
            for fault in faults
        )


class Change(NamedTuple):
    draft: Draft
    pins: Pins
    digest: str
    is_new: bool
    follows_layout: bool
    """Its own text is as it was."""


def digest_of(draft: Draft, partials: Mapping[str, Partial]) -> str:
    return hashlib.sha256(msgspec.json.encode([draft, partials], order="sorted")).hexdigest()


class Planner:
    """Plans may be made again, against newer rows: no text is parsed twice, and nothing is compiled twice."""

    def __init__(
        self, saves: Iterable[Draft], removals: Collection[Key] = (), *, keep_policy_of: Collection[Key] = ()
    ) -> None:
        self._saves = {draft.key: draft for draft in saves}
        self._saves_by_name: dict[str, dict[Key, Draft]] = defaultdict(dict)
        for key, draft in self._saves.items():
            self._saves_by_name[key.name][key] = draft
        self._removals = set(removals)
        self._keep_policy_of = set(keep_policy_of)
        self._named_in = cache(named_in)
        self._sound: set[str] = set()
        self._stored: dict[str, dict[Key, Template]] = {}

    def plan(self) -> list[Change]:
        """The versions to add. Raises Unusable."""
        self._stored.clear()
        changes, faults = [], {}
        for draft in [*self._saves.values(), *self._dependants()]:
            try:
                if change := self._change(draft):
                    changes.append(change)
            except Refused as refusal:
                faults[draft.key] = refusal.faults
        if faults:
            raise Unusable(faults, self._saves)
        return changes

    def compile(self, draft: Draft) -> Version:
        """The draft as it would render if it were saved now."""
        if faults := list(drafts.faults(draft)):
            raise Refused(faults)
        return compile_version(0, draft, pin(draft, self._variants, self._named_in).partials)

    def _change(self, draft: Draft) -> Change | None:
        if faults := list(drafts.faults(draft)):
            raise Refused(faults)
        current = self._current(draft.name).get(draft.key)
        if current and draft.key in self._keep_policy_of:
            was = current.draft
            draft = replace(draft, type=was.type, lifetime=was.lifetime, trusted_html=was.trusted_html)
        draft = registry.with_fixed_policy(draft)
        pins = pin(draft, self._variants, self._named_in)
        digest = digest_of(draft, pins.partials)
        if current and current.version.digest == digest:
            return None
        if digest not in self._sound:
            if draft.type and draft.key in self._saves:
                type_named.send(sender=Template, name=draft.type)
            compile_version(0, draft, pins.partials)
            self._sound.add(digest)
        return Change(draft, pins, digest, not current, bool(current and current.draft == draft))

    def _dependants(self) -> list[Draft]:
        touched = self._saves.keys() | self._removals
        names = {key.name for key in touched}
        rows = Template.objects.exclude(version__uses=[]).values_list("name", "channel", "language", "version__uses")
        keys = {Key(name, channel, language) for name, channel, language, uses in rows if names.intersection(uses)}
        return [row.draft for key in sorted(keys - touched) if (row := self._current(key.name).get(key))]

    def _current(self, name: str) -> dict[Key, Template]:
        if name not in self._stored:
            self._stored[name] = {row.key: row for row in Template.objects.filter(name=name).select_related("version")}
        return self._stored[name]

    def _variants(self, name: str) -> dict[Key, Draft]:
        """The templates of one name as they will be."""
        kept = {key: row.draft for key, row in self._current(name).items() if key not in self._removals}
        return kept | self._saves_by_name[name]
