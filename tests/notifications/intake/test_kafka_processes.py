"""From a record in a real broker to the citizen, through the processes that production runs."""

import contextlib
import signal

import psycopg
import pytest
from confluent_kafka import Consumer, TopicPartition
from confluent_kafka.admin import AdminClient

from tests.support.directory import CLIENT
from tests.support.records import USER, by_email, mail_record, user, user_record
from tests.support.waiting import until

pytestmark = pytest.mark.slow

RNOKPP = "3012345678"
FILES = {
    "email/permit/notification.ftlh": "<p>Дозвіл ${no} [#if recipientRoles?seq_contains('trader')]торгівцю[/#if]</p>",
    "email/permit/notification.yml": "title: Дозвіл готовий",
    "inbox/permit/notification.ftl": "Дозвіл ${no}",
    "inbox/permit/notification.yml": "title: Дозвіл готовий",
    "diia/permit/notification.diia": "Дозвіл {no}",
    "diia/permit/notification.yml": "title: Є\nattributes: {actionType: a, templateType: b, shortText: Є}",
}


@pytest.fixture
def site(production, kafka, diia):
    production.env |= {**kafka.env, **diia.environment, "VISNYK_WORKER_PROCESSES": "1"}
    for name, text in FILES.items():
        path = production.folder / "notifications" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    production.run("import_templates", production.folder / "notifications")
    return production


def start(site, *roles):
    return [site.start(role) for role in roles]


def inbox(site):
    return site.query("SELECT realm, owner, subject, body FROM inbox_inboxmessage")


def accepted(site):
    return [address for (address,) in site.query("SELECT address FROM notifications_delivery ORDER BY address")]


def committed(kafka):
    options = {"bootstrap.servers": kafka.bootstrap_servers, "group.id": f"{kafka.prefix}notifications-service"}
    with contextlib.closing(Consumer(options)) as consumer:
        return consumer.committed([TopicPartition(kafka.prefix + USER, 0)], timeout=30)[0].offset


@contextlib.contextmanager
def stalled_database(site):
    """Yields a function that waits until someone is stuck storing a notification."""
    with psycopg.connect(site.env["DATABASE_URL"]) as connection:
        connection.execute("LOCK notifications_delivery")
        stuck = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'notifications_delivery'::regclass"
        yield lambda: until(lambda: site.query(stuck), what=lambda: site.log)


def test_a_process_record_reaches_email_diia_and_inbox_and_a_workers_failure_is_published(site, kafka, mailbox, diia):
    start(site, "consume", "worker", "scheduler", "web")
    site.api.ok("PUT", "recipients/ana", {"email": "ana@example.test", "rnokpp": RNOKPP})
    mailbox.recipient_replies["gone@example.test"] = "550 5.1.1 No such user"

    kafka.produce(USER, user_record("permit", user("ana", no="17")))
    kafka.produce(USER, mail_record("permit", "gone@example.test", no="18"))

    [mail] = mailbox.wait_for(1)
    assert (mail["To"], mail["Subject"]) == ("ana@example.test", "Дозвіл готовий")
    assert [(push.address, push.text) for push in until(lambda: diia.received)] == [(RNOKPP, "Дозвіл 17")]
    assert until(lambda: inbox(site)) == [("citizen", "ana", "Дозвіл готовий", "Дозвіл 17")]
    assert len(site.api.ok("GET", "notifications?context=businessProcessInstanceId:p1")["results"]) == 2
    # The failure is recorded in a forked Celery process, where an inherited producer would hang.
    [letter] = kafka.read("email-notifications.DLT", 1)
    assert "Дозвіл 18" in letter.value().decode()


def test_a_registrys_own_templates_reach_a_citizen_of_keycloak(
    site, samples, kafka, keycloak, user_settings, mailbox, diia
):
    realm = keycloak.create_realm("citizen-portal")
    secret = realm.create_client(CLIENT, management_roles=["view-users"])
    subject = realm.create_user("olena", roles=["trader"])
    user_settings.activate(subject, "email", "olena@example.test")
    user_settings.activate(subject, "diia", RNOKPP)
    site.env |= {
        "KEYCLOAK_URL": keycloak.url,
        "KEYCLOAK_REALMS": f"citizen={realm.name}",
        "KEYCLOAK_CITIZEN_CLIENT_SECRET": secret,
        "USER_SETTINGS_URL": user_settings.url,
        "VISNYK_DIRECTORY_TIMEOUT": "20",
    }
    site.run("import_templates", samples / "registry" / "starter-regulation")
    start(site, "consume", "worker", "scheduler")

    kafka.produce(USER, user_record("channel-confirmation", user("olena", verificationCode="482913")))
    kafka.produce(USER, user_record("permit", user("olena", no="17")))

    texts = {mail["Subject"]: mail.get_body(["html"]).get_content() for mail in mailbox.wait_for(2)}
    assert "Код підтвердження: 482913" in texts["Підтвердження електронної пошти"]
    assert "Дозвіл 17 торгівцю" in texts["Дозвіл готовий"]
    assert mailbox.recipients == ["olena@example.test"] * 2
    until(lambda: len(diia.received) == 2)
    assert sorted(push.text.strip() for push in diia.received) == ["Дозвіл 17", "Код підтвердження: 482913"]
    assert until(lambda: inbox(site)) == [("citizen", subject, "Дозвіл готовий", "Дозвіл 17")]
    assert "482913" not in site.log


def test_a_consumer_killed_before_or_after_its_database_commit_accepts_the_record_once(site, kafka):
    site.env["KAFKA_OPTIONS"] = "session.timeout.ms=2000"
    with stalled_database(site) as wait_until_stuck:
        kafka.produce(USER, mail_record("permit", "a@example.test", no=1))
        [consumer] = start(site, "consume")
        wait_until_stuck()
        site.kill(consumer)
        # The server would otherwise go on and commit the statement that it has already been sent.
        stuck = "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
        site.query(f"SELECT pg_terminate_backend(pid, 30000) FROM {stuck}")
    assert (accepted(site), committed(kafka) > 0) == ([], False)

    site.env["KAFKA_OPTIONS"] = "session.timeout.ms=2000,enable.auto.commit=false"
    [consumer] = start(site, "consume")
    until(lambda: accepted(site))
    site.kill(consumer)
    assert committed(kafka) <= 0

    site.env["KAFKA_OPTIONS"] = "session.timeout.ms=2000"
    kafka.produce(USER, mail_record("permit", "b@example.test", no=2))
    [consumer] = start(site, "consume")
    until(lambda: len(accepted(site)) > 1)
    consumer.send_signal(signal.SIGTERM)

    assert consumer.wait(60) == 0
    assert (accepted(site), committed(kafka)) == (["a@example.test", "b@example.test"], 2)


def test_a_consumer_that_a_stalled_database_put_out_of_its_group_rejoins_and_skips_nothing(site, kafka):
    site.env["KAFKA_OPTIONS"] = "session.timeout.ms=2000,max.poll.interval.ms=2000"
    options = {"bootstrap.servers": kafka.bootstrap_servers}
    admin, group = AdminClient(options), f"{kafka.prefix}notifications-service"

    def is_read():
        members = admin.describe_consumer_groups([group])[group].result().members
        return any(place.topic == kafka.prefix + USER for each in members for place in each.assignment.topic_partitions)

    with stalled_database(site) as wait_until_stuck:
        kafka.produce(USER, user_record("permit", by_email("a@example.test", no=1), exactly=True))
        start(site, "consume")
        wait_until_stuck()
        kafka.produce(USER, mail_record("permit", "b@example.test", no=2))
        until(lambda: not is_read())
    kafka.produce(USER, mail_record("permit", "c@example.test", no=3))

    until(lambda: len(accepted(site)) >= 3, what=lambda: site.log)
    assert accepted(site) == ["a@example.test", "b@example.test", "c@example.test"]
