"""The words that every app shares."""

from enum import StrEnum
from typing import NamedTuple


class Channel(StrEnum):
    EMAIL = "email"
    DIIA = "diia"
    INBOX = "inbox"
    SMS = "sms"
    WHATSAPP = "whatsapp"
    PUSH = "push"
    WEBHOOK = "webhook"


class Priority(StrEnum):
    IMMEDIATE = "immediate"
    NORMAL = "normal"
    BULK = "bulk"


class Person(NamedTuple):
    """The key of an inbox, of preferences and of limits."""

    realm: str
    subject: str


def choices(words: type[StrEnum]) -> list[tuple[str, str]]:
    return [(word.value, word.value) for word in words]
