import time
from datetime import timedelta
from uuid import UUID

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone

from channels.contract import Sent
from core.ids import first_id_at, new_id
from inbox.models import InboxMessage
from notifications.console import jobs, retention
from notifications.dead_letters import recording
from notifications.dead_letters.models import DeadLetter
from notifications.models import Delivery, Notification

pytestmark = pytest.mark.usefixtures("news")


def ago(days):
    return timezone.now() - timedelta(days=days)


def id_from(days):
    return UUID(first_id_at(time.time() - days * 86400)[:12] + new_id()[12:])


def aged(id_, days):
    """Moves a notification and its deliveries into the past, and returns its new id."""
    old_id = id_from(days)
    Notification.objects.filter(id=id_).update(id=old_id, created_at=ago(days))
    for delivery in Delivery.objects.filter(notification=id_):
        Delivery.objects.filter(id=delivery.id).update(id=id_from(days), notification=old_id, updated_at=ago(days))
    return old_id


def sweep():
    return len(list(retention.sweep()))


def test_only_what_finished_over_90_days_ago_is_removed_and_in_batches(api, answer, monkeypatch):
    monkeypatch.setattr(retention, "BATCH_SIZE", 2)
    old, recent = api.send("news", [{"email": f"p{n}@example.test"} for n in range(6)]), api.send("news")
    answer(Sent())
    waiting, cancelled_today = (aged(api.send("news"), 100) for _ in range(2))
    old, recent = aged(old, 91), aged(recent, 89)
    api.ok("POST", f"notifications/{cancelled_today}/cancel")

    assert sweep() >= 4

    kept = {recent, waiting, cancelled_today}
    assert set(Notification.objects.values_list("id", flat=True)) == kept
    assert sorted(Delivery.objects.values_list("notification", flat=True)) == sorted(kept)


def test_a_repeated_request_is_recognised_for_longer_than_kafka_keeps_records(api, answer):
    def send():
        return api.send("news", headers={"Idempotency-Key": "k"}, context={"case": "7"})

    api.setting("retention.days", 1)
    first = send()
    answer(Sent())
    first = aged(first, 8)

    sweep()

    assert send() == str(first)
    assert not Delivery.objects.exists()
    assert Notification.objects.get().context is None
    aged(first, 16)
    sweep()
    assert not Notification.objects.exists()


def test_the_inbox_is_kept_until_a_limit_is_set(api):
    for days in (400, 10):
        InboxMessage.objects.create(id=id_from(400), realm="citizen", owner="olena", created_at=ago(days))

    sweep()
    assert InboxMessage.objects.count() == 2

    api.setting("retention.inbox_days", 365)
    sweep()
    assert InboxMessage.objects.get().created_at > ago(11)


def test_the_scheduler_removes_old_dead_letters_and_expired_sessions():
    for days in (91, 89):
        DeadLetter.objects.filter(pk=DeadLetter.objects.create(identity=days).pk).update(created_at=ago(days))
    Session.objects.bulk_create([Session("over", "", ago(1)), Session("open", "", ago(-1))])

    while jobs.remove_old_rows():
        pass

    assert (DeadLetter.objects.get().identity, Session.objects.get().pk) == ("89", "open")


def test_an_erased_dead_letter_holds_its_place_for_longer_than_kafka_keeps_records(api):
    api.setting("retention.days", 1)
    for days in (16, 8):
        DeadLetter.objects.create(identity=days, created_at=ago(days))
    recording.erase(DeadLetter.objects.all())

    sweep()

    assert DeadLetter.objects.get().identity == "8"


def test_correcting_the_setting_stops_a_pass_that_is_under_way(api, answer, monkeypatch):
    monkeypatch.setattr(retention, "BATCH_SIZE", 1)
    id_ = api.send("news", [{"email": f"p{n}@example.test"} for n in range(3)])
    answer(Sent())
    aged(id_, 10)
    api.setting("retention.days", 9)
    under_way = retention.sweep()
    next(under_way)

    api.setting("retention.days", 90)
    list(under_way)

    assert Delivery.objects.count() == 2
