import os

import pytest
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic
from django.db import transaction

from core.kafka import clients, consuming, outbox
from core.kafka.outbox import Record
from tests.support.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.django_db]


def test_a_keys_records_arrive_in_order_and_a_rolled_back_one_never(kafka, settings, drain_outbox, monkeypatch):
    settings.KAFKA_TOPIC_PARTITIONS = 3
    monkeypatch.setattr(outbox, "BATCH_SIZE", 70)
    with transaction.atomic():
        outbox.publish([Record("events", b"-1", b"0")])
        transaction.set_rollback(True)
    outbox.publish([Record("events", b"%d" % n, b"%d" % (n % 10)) for n in range(300)])

    drain_outbox()

    records = kafka.read("events", 300)
    assert len({record.partition() for record in records}) == 3
    for key in range(10):
        assert [int(each.value()) for each in records if int(each.key()) == key] == list(range(key, 300, 10))


def test_a_backlog_of_more_records_than_a_producer_queues_by_default_is_published(kafka, drain_outbox, monkeypatch):
    monkeypatch.setattr(outbox, "_unpackers", {})
    outbox.bundled("events", lambda bundles: [[b"."] * 100_001 for _ in bundles])(b"bundle")

    drain_outbox()

    assert sum(map(len, consuming.read_to_end(kafka.prefix + "events", "readers"))) == 100_001


def test_a_topic_that_cannot_be_created_waits_alone_and_the_log_says_why(kafka, settings, drain_outbox, caplog):
    clients.create_missing_topics([kafka.prefix + "present"])
    settings.KAFKA_TOPIC_REPLICAS, settings.KAFKA_OPTIONS = 3, {"allow.auto.create.topics": "false"}
    outbox.publish([Record("absent", b"waits"), Record("present", b"goes")])

    drain_outbox.relay.publish_waiting()

    assert kafka.read("present", 1)[0].value() == b"goes"
    assert "Records for absent wait in the outbox: Broker: Unknown topic" in caplog.text
    settings.KAFKA_TOPIC_REPLICAS = 1
    drain_outbox()
    assert kafka.read("absent", 1)[0].value() == b"waits"


def test_a_record_too_large_for_the_broker_is_a_dead_letter_and_holds_up_no_other(api, kafka, drain_outbox):
    admin, topic = AdminClient({"bootstrap.servers": kafka.bootstrap_servers}), kafka.prefix + "events"
    admin.create_topics([NewTopic(topic, 1, config={"max.message.bytes": "5000"})])[topic].result()
    large = Record("events", os.urandom(10_000), b"key", [("name", b"value")])
    outbox.publish([Record("events", b"before"), large, Record("events", b"after")])

    drain_outbox()

    assert [record.value() for record in kafka.read("events", 2)] == [b"before", b"after"]
    [letter] = api.ok("GET", "dead-letters")["results"]
    assert (letter["kind"], letter["topic"]) == ("unpublished", "events")
    assert "max.message.bytes" in letter["reason"]

    raised = ConfigEntry("max.message.bytes", "50000", incremental_operation=AlterConfigOpType.SET)
    [altered] = admin.incremental_alter_configs([ConfigResource("topic", topic, incremental_configs=[raised])]).values()
    altered.result()

    def is_published():
        api.ok("POST", "dead-letters/replay", {})
        drain_outbox()
        return not api.ok("GET", "dead-letters?replayed=false")["results"]

    until(is_published)
    last = kafka.read("events", 3)[-1]
    assert (last.value(), last.key(), last.headers()) == (large.value, b"key", [("name", b"value")])
