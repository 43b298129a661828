import threading
from collections.abc import Sequence

from django.conf import settings

from core.background import consumer
from core.kafka import clients
from core.kafka.consuming import consume
from notifications.dead_letters import recording
from notifications.intake import kafka, user_records


@consumer
def user_notifications(stop: threading.Event) -> None:
    _consume([user_records.TOPIC], settings.KAFKA_GROUP, stop)


@consumer
def immediate_notifications(stop: threading.Event) -> None:
    # A group of its own, so that neither a backlog nor a rebalance on the other topics holds it up.
    _consume([user_records.IMMEDIATE_TOPIC], f"{settings.KAFKA_GROUP}-immediate", stop)


def _consume(topics: Sequence[str], group: str, stop: threading.Event) -> None:
    clients.create_missing_topics(map(clients.prefixed, {*topics, *map(recording.topic_for, topics)}))
    consume(list(map(clients.prefixed, topics)), group, kafka.store, stop)
