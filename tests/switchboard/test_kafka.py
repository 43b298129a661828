import json
import time

import pytest

from core.kafka.consuming import Received, received
from notifications.dead_letters.models import DeadLetter
from notifications.dead_letters.replay import replay
from notifications.models import Notification
from switchboard import activities, contact_email, subscriptions
from switchboard.models import Match
from tests.support.waiting import until
from tests.switchboard.conftest import on, where

pytestmark = pytest.mark.slow

FOR_EMAIL = [("receiverTag", "ContactMethodEmail")]


@pytest.fixture
def consuming(kafka, workers):
    workers.consume()
    return workers


def waiting_numbers():
    return [json.loads(match.activity)["message"]["n"] for match in Match.objects.order_by("id")]


def test_subscription_takes_what_follows_it_without_a_restart_and_past_bad_records(consuming, kafka, board):
    region = {"kind": "attribute", "name": "region", "values": ["west"]}
    board.follow("west", on("orders"), {"kind": "service", "values": ["shop"]}, region, paused=True)
    west = [("region", "west"), ("binary", b"\xff\0")]
    kafka.produce("orders", {"n": 0}, west, timestamp=1000)

    board.api.ok("PUT", "subscriptions/orders", {"service": "shop"})
    kafka.produce("orders", {"n": 1}, west)
    kafka.produce("orders", b"\xffnot JSON", west)
    kafka.produce("orders", {"n": 2}, [("region", "east")])
    kafka.produce("orders", {"n": 3}, west)

    until(lambda: Match.objects.count() == 2 and DeadLetter.objects.exists())
    assert waiting_numbers() == [1, 3]
    assert "not valid UTF-8 JSON" in DeadLetter.objects.get().reason


def test_redelivered_record_counts_once(kafka, board):
    board.follow("orders")
    records = [received(kafka.produce("orders", {"n": n})) for n in range(3)]
    source = subscriptions.Source("orders", "", 0)

    subscriptions.store(source, records[:2])
    subscriptions.store(source, records)

    assert waiting_numbers() == [0, 1, 2]


def test_match_is_published_with_its_tag_and_a_relayed_copy_is_no_activity(consuming, kafka, board):
    group = {
        "receiver_tag": "Robot",
        "additional_data": {"job": 7},
        "triggers": [{"kind": "topic", "operator": "exists"}],
    }
    board.api.ok("PUT", "trigger-groups/anything", group)
    board.api.ok("PUT", "subscriptions/relay", {})
    board.publish(n=1)

    [record] = kafka.read("OutTriggerGroupPassed", 1)
    body = json.loads(record.value())
    assert dict(record.headers())["receiverTag"] == b"Robot"
    assert (body["triggerGroupId"], body["additionalData"]) == ("anything", {"job": 7})

    kafka.produce("relay", record.value(), record.headers())
    kafka.produce("relay", {"n": 2})
    passed = kafka.read("OutTriggerGroupPassed", 2)
    assert [json.loads(each.value())["activityMsg"]["message"] for each in passed] == [{"n": 1}, {"n": 2}]


def test_new_notification_carries_other_receivers_digests_and_other_producers_mail(consuming, kafka, board, mailbox):
    board.follow("robot", receiver_tag="Robot", consolidated=True, every=2)
    board.publish(n=1)
    board.publish(n=2)
    [record] = kafka.read("OutNewNotification", 1)
    assert dict(record.headers())["receiverTag"] == b"Robot"
    assert [each["message"] for each in json.loads(record.value())["data"]["activities"]] == [{"n": 1}, {"n": 2}]

    mail = {"userId": "ana", "uniqueId": "work", "subject": "Hello", "message": "<p>There</p>"}
    kafka.produce("OutNewNotification", b"{", FOR_EMAIL)
    kafka.produce("OutNewNotification", mail, FOR_EMAIL)
    until(lambda: DeadLetter.objects.count() == 2)
    assert len(kafka.read("OutNewNotification.DLT", 2)) == 2

    work = {"kind": "email", "address": "ana@work.test", "label": "work"}
    board.api.ok("PUT", "recipients/ana", {"email": "ana@example.test", "addresses": [work]})
    replay(DeadLetter.objects.filter(reason__contains="label"))
    assert [(each["To"], each["Subject"]) for each in mailbox.wait_for(1)] == [("ana@work.test", "Hello")]


def test_redelivered_email_record_is_one_notification_and_a_refused_code_is_not_kept(kafka, board):
    board.api.template("code", body="{{ code }} {{ name }}", type="otp")
    bodies = [
        {"userId": "ana", "realm": None, "template": "code", "data": {"code": "314159", "name": "Ana"}},
        {"userId": "ana", "template": "code", "data": {"code": "271828"}},
        {"template": "code", "data": {"code": "161803"}},
    ]
    for body in bodies:
        kafka.produce("OutNewNotification", body, FOR_EMAIL)
    records = list(map(received, kafka.read("OutNewNotification", 3)))

    contact_email.store(records)
    contact_email.store(records)

    assert Notification.objects.count() == 1
    assert list(DeadLetter.objects.values_list("sensitive", "value")) == [(True, None)] * 2


def test_a_letter_is_replayed_by_the_consumer_that_refused_it(board, arrive, monkeypatch):
    board.follow("orders")
    monkeypatch.setattr(activities, "MAX_BYTES", 5)
    [record] = arrive({"n": 1})
    subscriptions.store(subscriptions.Source(record.topic, "", 0), [record])
    subscriptions.store(subscriptions.Source("orders", "", 0), [record._replace(topic="orders")])
    reasons = sorted(DeadLetter.objects.values_list("reason", flat=True))

    assert replay(DeadLetter.objects.all()) == {"still_refused": 3}
    assert sorted(DeadLetter.objects.values_list("reason", flat=True)) == reasons

    monkeypatch.setattr(activities, "MAX_BYTES", 500)
    assert replay(DeadLetter.objects.filter(topic="orders")) == {"replayed": 1}
    assert waiting_numbers() == [1]


def test_an_email_record_that_is_replayed_and_copied_back_is_one_notification(kafka, board, drain_outbox):
    body, tag = b'{"userId": "ana", "template": "late"}', [("receiverTag", b"ContactMethodEmail")]
    name = f"{kafka.prefix}OutNewNotification"
    contact_email.store([Received(name, 0, 0, int(time.time() * 1000), None, body, tag)])
    drain_outbox()
    assert replay(DeadLetter.objects.filter(kind="record")) == {"still_refused": 1}
    board.api.template("late")

    assert replay(DeadLetter.objects.all()) == {"replayed": 1}
    contact_email.store([received(kafka.read("OutNewNotification.DLT", 1)[0])._replace(topic=name, offset=1)])

    assert Notification.objects.count() == 1


def test_record_for_a_realm_that_keycloak_lacks_does_not_stall_the_topic(db, settings):
    settings.KEYCLOAK_URL, settings.KEYCLOAK_REALMS = "http://keycloak.test", {}
    body = json.dumps({"userId": "ana", "uniqueId": "work", "realm": "mars", "message": "Hello"}).encode()

    contact_email.store([Received("OutNewNotification", 0, 0, 0, None, body, [("receiverTag", b"ContactMethodEmail")])])

    assert "realm mars" in DeadLetter.objects.get().reason


def test_setting_change_works_as_an_activity(consuming, board, mailbox):
    board.api.ok("PUT", "subscriptions/CPS_CRUD_NOTIFICATION", {"service": "settings"})
    subject = "{% set change = activities[0].message.payload %}{{ change.settingName }} is {{ change.settingValue }}"
    board.api.template("changed", subject=subject)
    limits = where("payload.settingName", "rate_limit.", operator="prefix")
    board.follow("limits", on("CPS_CRUD_NOTIFICATION"), limits, template="changed")

    board.api.setting("maxRetries", 3)
    board.api.setting("rate_limit.count", 20)

    assert [mail["Subject"] for mail in mailbox.wait_for(1)] == ["rate_limit.count is 20"]
