"""One person's rows among those that wait in staged files."""

import functools
import operator
from collections.abc import Iterator
from typing import Any

import msgspec
from django.db.models import Q
from django.dispatch import receiver

from core.personal_data import Identity, erasing, exporting
from notifications.files import chunks
from notifications.files.models import Chunk
from notifications.submissions import Addressee


@receiver(exporting)
def export_rows(who: Identity, **_: Any) -> dict[str, Any]:
    """Without their data, which may be a secret."""
    rows = [
        {"file": chunk.upload.name, "template": chunk.upload.template, "line": line}
        for chunk in _mentioning(who)
        for line, addressee in chunks.recipients_in(chunk)
        if _is_theirs(addressee, who)
    ]
    return {"staged_file_rows": rows}


@receiver(erasing)
def erase_rows(who: Identity, **_: Any) -> None:
    for chunk in _mentioning(who):
        others = [each for each in chunks.recipients_in(chunk) if not _is_theirs(each[1], who)]
        # It gets a new id, so that a process that has already read the old one cannot queue it.
        if Chunk.objects.filter(pk=chunk.pk).delete()[0]:
            chunk.pk, chunk.rows, chunk.recipients = None, len(others), chunks.packed(others)
            chunk.save()


def _mentioning(who: Identity) -> Iterator[Chunk]:
    mentions = (Q(recipients__icontains=msgspec.json.encode(text).decode()) for text in who.ids | who.addresses)
    for id_ in list(Chunk.objects.filter(functools.reduce(operator.or_, mentions)).values_list("id", flat=True)):
        yield from Chunk.objects.filter(pk=id_).select_related("upload")


def _is_theirs(addressee: Addressee, who: Identity) -> bool:
    given = (address for own in addressee.addresses.values() for address in own)
    return who.is_recipient(addressee.realm, addressee.id, given)
