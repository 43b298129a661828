"""Records that could not be used: kept with their reason, and published to the dead-letter topic as Spring does."""

import struct
from collections.abc import Sequence

from django.conf import settings
from django.db import transaction

from core.errors import Refused
from core.kafka import clients, outbox
from core.kafka.consuming import Received
from notifications.dead_letters.models import DeadLetter

HEADER_PREFIX = "kafka_dlt-"


def topic_for(topic: str) -> str:
    """Takes and gives names without the topic prefix."""
    return f"{topic.removesuffix('-immediate')}.DLT"


@transaction.atomic
def add_records(refused: Sequence[tuple[Received, Refused, bool]]) -> None:
    """Each record comes with why it was refused and whether it is sensitive. One that is read again is added once."""
    if not refused:
        return
    known = DeadLetter.objects.filter(identity__in=[record.identity for record, _, _ in refused])
    identities = set(known.values_list("identity", flat=True))
    letters, records = [], []
    for record, error, sensitive in refused:
        if record.identity not in identities:
            topic = record.topic.removeprefix(settings.KAFKA_TOPIC_PREFIX)
            value = None if sensitive else record.value
            letters.append(
                DeadLetter(identity=record.identity, topic=topic, value=value, sensitive=sensitive, reason=str(error))
            )
            headers = [*(() if sensitive else record.headers), *_headers(record, error)]
            key = None if sensitive else record.key
            records.append(outbox.Record(topic_for(topic), value, key, headers, record.partition))
    DeadLetter.objects.bulk_create(letters, ignore_conflicts=True)
    outbox.publish(records)


def _headers(record: Received, error: Refused) -> list[tuple[str, bytes]]:
    error_class = f"visnyk.{type(error).__name__}".encode()
    headers = {
        "exception-fqcn": error_class,
        "exception-cause-fqcn": error_class,
        "exception-message": str(error).encode(),
        "exception-stacktrace": "\n".join(map(str, error.faults[:100])).encode(),
        "original-topic": record.topic.encode(),
        "original-partition": struct.pack(">i", record.partition),
        "original-offset": struct.pack(">q", record.offset),
        "original-timestamp": struct.pack(">q", record.timestamp_ms),
        "original-timestamp-type": b"CreateTime",
        "original-consumer-group": clients.prefixed(settings.KAFKA_GROUP).encode(),
    }
    return [(f"{HEADER_PREFIX}{name}", value) for name, value in headers.items()]
