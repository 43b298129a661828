"""Kept records that name a person. They are searched as text, since many of them cannot be parsed."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from django.dispatch import receiver

from core.personal_data import erasing, exporting
from core.vocabulary import Person
from notifications.dead_letters.models import DeadLetter


@receiver(exporting)
def export_letters(person: Person, addresses: Collection[str], **_: Any) -> dict[str, Any]:
    """Without the records, which may name others too."""
    fields = ("created_at", "topic", "template")
    return {"dead_letters": [{name: getattr(each, name) for name in fields} for each in _naming(person, addresses)]}


@receiver(erasing)
def erase_letters(person: Person, addresses: Collection[str], **_: Any) -> None:
    DeadLetter.objects.filter(id__in=[letter.pk for letter in _naming(person, addresses)]).delete()


def _naming(person: Person, addresses: Collection[str]) -> Iterator[DeadLetter]:
    names = "|".join(map(re.escape, filter(None, {person.subject, *addresses})))
    # Only as a recipient's id or address: a short id may equal any other value. An audit event escapes its quotes.
    named = re.compile(rf'"(?:id|recipientName|email|rnokpp|phone)\\?"\s*:\s*\\?"(?:{names})\\?"', re.IGNORECASE)
    letters = DeadLetter.objects.filter(value__isnull=False).iterator(100) if names else ()
    return (letter for letter in letters if named.search(letter.text or ""))
