"""Export and erasure of one person's data. Each app that keeps any connects a receiver."""

from collections.abc import Iterable
from typing import NamedTuple

from django.dispatch import Signal

from core.vocabulary import Person


class Identity(NamedTuple):
    """Everything by which one person is known here."""

    person: Person
    ids: frozenset[str]
    """As requests may name them: with Keycloak, the username beside the subject."""
    addresses: frozenset[str]
    ids_ignore_case: bool = False

    def is_recipient(self, realm: str, id_: str, addresses: Iterable[str]) -> bool:
        """A recipient who has another id is someone else, even at an address that the two share."""
        if not (id_ and self.ids):
            return not self.addresses.isdisjoint(addresses)
        is_named = id_.lower() in map(str.lower, self.ids) if self.ids_ignore_case else id_ in self.ids
        return is_named and realm == self.person.realm


exporting = Signal()
"""Sent with `who`, an Identity. A receiver returns a mapping from section names to JSON values."""

erasing = Signal()
"""Sent with `who`, inside the transaction that erases them."""
