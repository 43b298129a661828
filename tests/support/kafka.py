"""A private Apache Kafka broker (KRaft), and a set of topics of its own for each test."""

import base64
import json
import os
import time
import uuid

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, Message, Producer, TopicPartition

from tests.support import maven
from tests.support.ports import free_port
from tests.support.server import Server

KAFKA_VERSION = "4.1.1"
BROKER_JARS = (f"org.apache.kafka:kafka_2.13:{KAFKA_VERSION}", "org.slf4j:slf4j-simple:1.7.36")
SINGLE_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "log.dirs": "data",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "log.cleaner.dedupe.buffer.size": 8 * 2**20,
    # Tests write records with old timestamps, which retention would delete under them.
    "log.retention.ms": -1,
}


class Kafka(Server):
    """`listeners` maps extra listener names to protocols, as in `{"MTLS": "SSL"}`; see `address(name)`.

    `properties` are added to the broker's own. `quick=False` runs the JVM with its stock compiler and collector.
    """

    def __init__(self, properties=None, listeners=None, quick: bool = True):
        super().__init__()
        self.properties = properties or {}
        self.protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self.ports = {name: free_port() for name in self.protocols} | {"PLAINTEXT": self.port}
        self.jvm_options = ["-Xmx768m", *maven.QUICK_JVM] if quick else ["-Xmx1g"]

    def address(self, listener: str) -> str:
        return f"127.0.0.1:{self.ports[listener]}"

    @property
    def bootstrap_servers(self) -> str:
        return self.address("PLAINTEXT")

    def prepare(self):
        properties = {
            **SINGLE_NODE,
            "listeners": ",".join(f"{name}://{self.address(name)}" for name in self.protocols),
            "listener.security.protocol.map": ",".join(f"{name}:{kind}" for name, kind in self.protocols.items()),
            "controller.quorum.voters": f"1@{self.address('CONTROLLER')}",
            **self.properties,
        }
        # A properties file continues a value, such as PEM text, only over an escaped line end.
        lines = [f"{name}={value}".replace("\n", "\\n") for name, value in properties.items()]
        (self.folder / "server.properties").write_text("\n".join(lines))
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        self.run_to_end(
            *self._java("kafka.tools.StorageTool"), "format", f"--cluster-id={cluster_id}", "-c", "server.properties"
        )

    def command(self):
        return [*self._java("kafka.Kafka"), "server.properties"]

    def is_ready(self):
        return super().is_ready() and bool(
            Producer({"bootstrap.servers": self.bootstrap_servers}).list_topics(timeout=self.start_timeout).brokers
        )

    def _java(self, main_class):
        quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
        return ["java", *self.jvm_options, quiet, "-cp", maven.classpath(*BROKER_JARS), main_class]


class Topics:
    """Writes and reads topics by their plain names, under a prefix that no other test has."""

    def __init__(self, bootstrap_servers: str):
        self.bootstrap_servers = bootstrap_servers
        self.prefix = f"t{uuid.uuid4().hex[:10]}-"
        self.env = {"KAFKA_BOOTSTRAP_SERVERS": bootstrap_servers, "KAFKA_TOPIC_PREFIX": self.prefix}
        self.producer = Producer(
            {"bootstrap.servers": bootstrap_servers, "linger.ms": 0, "retry.backoff.ms": 20, "log_level": 2}
        )

    def produce(self, topic: str, value, headers=None, key=None, timestamp: int | None = None) -> Message:
        """Returns once the broker has the record. A dict or list goes as JSON; `timestamp` is in milliseconds."""
        if isinstance(value, dict | list):
            value = json.dumps(value, ensure_ascii=False)
        reports = []
        self.producer.produce(
            self.prefix + topic,
            value,
            key=key,
            headers=headers or [],
            timestamp=timestamp or 0,
            on_delivery=lambda *report: reports.append(report),
        )
        assert self.producer.flush(60) == 0, f"The broker did not take a record for {topic}"
        [(error, record)] = reports
        assert error is None, error
        return record

    def read(self, topic: str, count: int, timeout: float = 60) -> list[Message]:
        """The first `count` committed records, or those that came within `timeout`."""
        name = self.prefix + topic
        deadline = time.monotonic() + timeout
        consumer = Consumer(
            {
                "bootstrap.servers": self.bootstrap_servers,
                "group.id": f"{self.prefix}reader",
                "enable.auto.commit": False,
                "fetch.wait.max.ms": 50,
            }
        )
        records = []
        try:
            while len(records) < count and time.monotonic() < deadline:
                if not consumer.assignment():
                    partitions = consumer.list_topics(name, timeout=60).topics[name].partitions
                    consumer.assign([TopicPartition(name, number, OFFSET_BEGINNING) for number in partitions])
                records += [record for record in consumer.consume(count - len(records), 0.1) if not record.error()]
        finally:
            consumer.close()
        return records


@pytest.fixture(scope="session")
def kafka_broker():
    """The bootstrap servers of a broker that tests share. A test that stops a broker starts a `Kafka` of its own."""
    if shared := os.environ.get("TEST_KAFKA"):
        yield shared
    else:
        with Kafka() as broker:
            yield broker.bootstrap_servers


@pytest.fixture
def kafka(kafka_broker, settings) -> Topics:
    topics = Topics(kafka_broker)
    settings.KAFKA_BOOTSTRAP_SERVERS = kafka_broker
    settings.KAFKA_TOPIC_PREFIX = topics.prefix
    return topics
