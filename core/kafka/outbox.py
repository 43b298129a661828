"""Kafka records that are written with the change that causes them, and published after its commit, at least once."""

import functools
import time
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from confluent_kafka import KafkaError, KafkaException, Message, Producer

from core import database, leases
from core.ids import new_id
from core.kafka import clients
from core.kafka.clients import logger
from core.models import OutboxRecord

BATCH_SIZE = 2000
BATCH_BYTES = 16 * 1024 * 1024
RETRY_TOPIC_AFTER = 5.0


class Record(NamedTuple):
    topic: str
    """Without the topic prefix."""
    value: bytes | None
    key: bytes | None = None
    headers: Sequence[tuple[str, bytes | None]] = ()
    partition: int | None = None
    """Used if the topic has it."""


def publish(records: Sequence[Record]) -> None:
    """Call inside the transaction that the records report. Without Kafka there is nobody to tell."""
    if clients.is_configured():
        database.insert_rows(
            OutboxRecord,
            ("topic", "value", "key", "headers", "partition"),
            [
                (r.topic, r.value, r.key, msgspec.msgpack.encode(r.headers) if r.headers else None, r.partition)
                for r in records
            ],
        )


class Relay:
    """Publishes each topic's records in order. A topic that fails waits alone."""

    def __init__(self) -> None:
        self._holder = new_id()
        self._partition_counts: dict[str, int] = {}
        self._retry_at: dict[str, float] = {}

    @functools.cached_property
    def _producer(self) -> Producer:
        options = {
            "enable.idempotence": True,
            "message.timeout.ms": 8000,
            "message.max.bytes": 32 * 1024 * 1024,
            "compression.type": "lz4",
            # The Java clients' hash, so that a key lands in the same partition whoever writes it.
            "partitioner": "murmur2_random",
        }
        return Producer(clients.client_options(options))

    def publish_waiting(self) -> bool:
        """Returns whether more may be waiting."""
        more = False
        topic: str | None = ""
        topics = OutboxRecord.objects.order_by("topic").values_list("topic", flat=True)
        while topic := topics.filter(topic__gt=topic).first():
            if self._retry_at.get(topic, 0) > time.monotonic() or not leases.acquire(["outbox"], self._holder):
                continue
            try:
                more |= self._publish_topic(topic)
            except KafkaException as error:
                logger.warning("Records for %s wait in the outbox: %s", topic, error)
                self._retry_at[topic] = time.monotonic() + RETRY_TOPIC_AFTER
                # A fatal error leaves a producer useless, and the topic may have been deleted.
                self.__dict__.pop("_producer", None)
                self._partition_counts.pop(topic, None)
        return more

    def _publish_topic(self, topic: str) -> bool:
        name = clients.prefixed(topic)
        partitions = self._partition_count(topic)
        rows = database.query(
            """SELECT id, key, value, headers, "partition" FROM core_outboxrecord WHERE id IN (
                   SELECT id FROM (
                       SELECT id, sum(length(value)) OVER (ORDER BY id) - length(value) AS bytes_ahead
                       FROM core_outboxrecord WHERE topic = %s ORDER BY id LIMIT %s
                   ) AS oldest WHERE coalesce(bytes_ahead, 0) < %s
               ) ORDER BY id""",
            [topic, BATCH_SIZE, BATCH_BYTES],
        )
        finished: list[int] = []
        errors: list[KafkaError] = []

        def report(record_id: int, error: KafkaError | None, _: Message) -> None:
            if error is None:
                finished.append(record_id)
            elif error.code() == KafkaError.MSG_SIZE_TOO_LARGE:
                logger.error("The broker refuses record %s for %s as too large; it is set aside", record_id, topic)
                OutboxRecord.objects.filter(id=record_id).update(topic="")
            else:
                errors.append(error)

        for record_id, key, value, headers, partition in rows:
            self._producer.produce(
                name,
                value,
                key,
                partition=partition if partition is not None and partition < partitions else -1,
                headers=[tuple(pair) for pair in msgspec.msgpack.decode(headers)] if headers else None,
                on_delivery=functools.partial(report, record_id),
            )
        self._producer.flush()
        OutboxRecord.objects.filter(id__in=finished).delete()
        if errors:
            raise KafkaException(errors[0])
        return len(rows) > 1

    def _partition_count(self, topic: str) -> int:
        if topic not in self._partition_counts:
            name = clients.prefixed(topic)
            clients.create_missing_topics([name])
            self._partition_counts[topic] = len(self._producer.list_topics(name, timeout=5).topics[name].partitions)
        return self._partition_counts[topic]
