"""The consumers whose refused records become dead letters. A replay gives a record back to the one that refused it."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from core.errors import Refused
from core.kafka.consuming import Received
from notifications.dead_letters.models import NOTIFICATIONS_CONSUMER
from notifications.intake import kafka


class RecordConsumer(NamedTuple):
    name: str
    """Stored with its letters."""
    accept: Callable[[Sequence[Received]], Mapping[str, Refused]]
    """Stores what is new, and returns what is wrong by record identity. May raise TryLater."""
    template_field: str = "templateName"
    """Where a record names the template that says whether it is sensitive."""
    publishes: bool = True
    """Whether its letters also go to the topic's dead-letter topic."""


_registered: dict[str, RecordConsumer] = {}


def register(consumer: RecordConsumer) -> RecordConsumer:
    """Call from a module that its app imports when ready, since any role may replay."""
    _registered[consumer.name] = consumer
    return consumer


def named(name: str) -> RecordConsumer:
    return _registered[name]


NOTIFICATIONS = register(RecordConsumer(NOTIFICATIONS_CONSUMER, kafka.accept_records))
