"""What needs a broker with listeners of its own, or one that may be stopped."""

import subprocess

import pytest
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, ScramCredentialInfo, ScramMechanism, UserScramCredentialUpsertion

from core.kafka import clients, consuming, outbox
from core.models import OutboxRecord
from tests.support.kafka import Kafka, Topics
from tests.support.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.django_db]


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pem")
    for name in ("broker", "client"):
        command = f"""openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}
            -out {name}.crt -keyout {name}.key -addext subjectAltName=IP:127.0.0.1"""
        subprocess.run(command.split(), check=True, capture_output=True, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def broker(pem):
    scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.key": (pem / "broker.key").read_text(),
        "ssl.keystore.certificate.chain": (pem / "broker.crt").read_text(),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.certificates": (pem / "client.crt").read_text(),
        "listener.name.mtls.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "listener.name.sasl.scram-sha-512.sasl.jaas.config": scram,
    }
    with Kafka(properties, {"MTLS": "SSL", "SASL": "SASL_SSL"}) as running:
        yield running


@pytest.fixture
def topics(broker, settings):
    topics = Topics(broker.bootstrap_servers)
    settings.KAFKA_BOOTSTRAP_SERVERS, settings.KAFKA_TOPIC_PREFIX = broker.bootstrap_servers, topics.prefix
    return topics


def round_trip(drain_outbox):
    outbox.publish([outbox.Record("events", b"hello")])
    drain_outbox()
    return [record.value for batch in consuming.read_to_end(clients.prefixed("events"), "readers") for record in batch]


@pytest.mark.parametrize("given_as", [lambda path: path.read_text(), str], ids=["text", "files"])
def test_mutual_tls_takes_pem_text_or_files(broker, topics, pem, settings, drain_outbox, given_as):
    settings.KAFKA_BOOTSTRAP_SERVERS = broker.address("MTLS")
    settings.KAFKA_USER_KEYSTORE_KEY = given_as(pem / "client.key")
    settings.KAFKA_USER_KEYSTORE_CERTIFICATE = given_as(pem / "client.crt")
    settings.KAFKA_CLUSTER_TRUSTSTORE = given_as(pem / "broker.crt")

    assert round_trip(drain_outbox) == [b"hello"]


def test_sasl_signs_in_over_tls_and_only_to_a_broker_that_it_trusts(broker, topics, pem, settings, drain_outbox):
    admin = AdminClient({"bootstrap.servers": broker.bootstrap_servers})
    account = UserScramCredentialUpsertion("visnyk", ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096), b"pass")
    admin.alter_user_scram_credentials([account])["visnyk"].result()
    settings.KAFKA_BOOTSTRAP_SERVERS = broker.address("SASL")
    settings.KAFKA_SASL_USERNAME, settings.KAFKA_SASL_PASSWORD = "visnyk", "pass"
    settings.KAFKA_CLUSTER_TRUSTSTORE = str(pem / "broker.crt")

    assert round_trip(drain_outbox) == [b"hello"]

    settings.KAFKA_CLUSTER_TRUSTSTORE = str(pem / "client.crt")
    with pytest.raises(KafkaException):
        AdminClient(clients.client_options()).list_topics(timeout=1)


def test_the_outbox_keeps_its_records_and_their_order_through_a_broker_outage(broker, topics, settings, drain_outbox):
    settings.KAFKA_OPTIONS = {"message.timeout.ms": "1000"}
    assert round_trip(drain_outbox) == [b"hello"]
    broker.kill()
    outbox.publish([outbox.Record("events", b"%d" % n, b"key") for n in range(3)])

    drain_outbox.relay.publish_waiting()

    assert OutboxRecord.objects.count() == 3
    settings.KAFKA_OPTIONS = {}
    broker.start()
    drain_outbox()
    assert [record.value() for record in until(lambda: topics.read("events", 4))] == [b"hello", b"0", b"1", b"2"]
