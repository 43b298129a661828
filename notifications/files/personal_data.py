"""One person's rows among those that wait in staged files."""

import functools
import operator
from collections.abc import Collection, Iterator
from typing import Any

import msgspec
from django.db.models import Q
from django.dispatch import receiver

from core.personal_data import erasing, exporting
from core.vocabulary import Person
from notifications.files import chunks
from notifications.files.models import Chunk
from notifications.submissions import Addressee


@receiver(exporting)
def export_rows(person: Person, addresses: Collection[str], **_: Any) -> dict[str, Any]:
    """Without their data, which may be a secret."""
    rows = [
        {"file": chunk.upload.name, "template": chunk.upload.template, "line": line}
        for chunk in _mentioning(person, addresses)
        for line, addressee in chunks.recipients_in(chunk)
        if _is_theirs(addressee, person, addresses)
    ]
    return {"staged_file_rows": rows}


@receiver(erasing)
def erase_rows(person: Person, addresses: Collection[str], **_: Any) -> None:
    for chunk in _mentioning(person, addresses):
        others = [each for each in chunks.recipients_in(chunk) if not _is_theirs(each[1], person, addresses)]
        # It gets a new id, so that a process that has already read the old one cannot queue it.
        if Chunk.objects.filter(pk=chunk.pk).delete()[0]:
            chunk.pk, chunk.recipients = None, chunks.packed(others)
            chunk.save()


def _mentioning(person: Person, addresses: Collection[str]) -> Iterator[Chunk]:
    mentions = (Q(recipients__contains=msgspec.json.encode(text).decode()) for text in {person.subject, *addresses})
    for id_ in list(Chunk.objects.filter(functools.reduce(operator.or_, mentions)).values_list("id", flat=True)):
        yield from Chunk.objects.filter(pk=id_).select_related("upload")


def _is_theirs(addressee: Addressee, person: Person, addresses: Collection[str]) -> bool:
    given = (address for own in addressee.addresses.values() for address in own)
    named = bool(addressee.id) and Person(addressee.realm, addressee.id) == person
    return named or any(address in addresses for address in given)
