"""A person's own preferences, as they are stored. Whatever they leave out follows the system's."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from django.db import transaction

from core.vocabulary import Channel, Person
from recipients.models import Preferences

MAX_LIMIT_COUNT = 1_000_000
MAX_LIMIT_WINDOW_SECONDS = 31 * 86_400


class TypeChoices(msgspec.Struct):
    enabled: bool = True
    """False switches off every channel that `channels` does not switch on."""
    channels: dict[Channel, bool] = {}
    digest: bool = False


class QuietHours(msgspec.Struct):
    start: str
    end: str


class OwnLimit(msgspec.Struct):
    count: int
    """0 lifts the system's limit."""
    window_seconds: int


class Choices(msgspec.Struct):
    channels: dict[Channel, bool] = {}
    types: dict[str, TypeChoices] = {}
    quiet_hours: QuietHours | None = None
    rate_limit: OwnLimit | None = None


decode = msgspec.json.Decoder(Choices).decode


def encode(choices: Choices) -> str:
    return msgspec.json.encode(choices, order="deterministic").decode()


def of(person: Person) -> Choices:
    row = Preferences.objects.filter(**person._asdict()).first()
    return decode(row.document) if row else Choices()


@contextmanager
def editing(person: Person) -> Iterator[Choices]:
    """Store what the block changes. Two editors take turns, so neither loses the other's opt-out."""
    with transaction.atomic():
        row, _ = Preferences.objects.select_for_update().get_or_create(**person._asdict())
        choices = decode(row.document)
        yield choices
        row.document = encode(choices)
        row.save()
