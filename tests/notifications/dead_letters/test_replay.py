import base64
import io
import json
import struct
import time

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Group, User
from django.core.management import CommandError, call_command

from core.kafka.consuming import Received
from notifications import consumers
from notifications.dead_letters.models import DeadLetter
from notifications.dead_letters.recording import ERASED
from notifications.models import Delivery
from tests.support.records import CONTEXT, USER, by_email, mail_record, user, user_record
from tests.support.waiting import until

ADMIN = "/admin/dead_letters/deadletter/"
REFUSAL = "554 5.6.0 Bad content"


def letters(api, query=""):
    return api.ok("GET", f"dead-letters{query}")["results"]


def replay(api, letter=None, **filters):
    counts = api.ok("POST", f"dead-letters/{letter['id']}/replay" if letter else "dead-letters/replay", filters)
    return {outcome: count for outcome, count in counts.items() if count}


def command(*arguments):
    output = io.StringIO()
    call_command("replay_dead_letters", *arguments, stdout=output)
    return output.getvalue()


def addresses():
    return sorted(Delivery.objects.values_list("address", flat=True))


def settled():
    until(lambda: not Delivery.objects.filter(due_at__isnull=False).exists())


def test_a_replay_sends_only_to_those_whom_the_record_missed_and_only_once(api, arrive):
    api.template("permit", subject="{{ no }}")
    record = user_record("permit", by_email("a@example.test", no=1), by_email("b@example.test"), exactly=True)
    arrive(record)
    [letter] = letters(api)
    assert (letter["topic"], letter["template"]) == (USER, "permit")
    assert json.loads(api.ok("GET", f"dead-letters/{letter['id']}")["record"]) == record
    assert replay(api, letter) == {"still_refused": 1}

    api.template("permit", subject="{{ no | default('') }}")

    assert [replay(api, letter), replay(api, letter)] == [{"replayed": 1}, {"already_replayed": 1}]
    assert addresses() == ["a@example.test", "b@example.test"]
    assert (letters(api, "?replayed=false"), len(letters(api, "?replayed=true"))) == ([], 1)


def test_filters_choose_what_is_listed_and_replayed(api, arrive, client_with):
    arrive(*(mail_record(name, f"{name}@example.test") for name in ("one", "two", "three")))
    for name in ("one", "two", "three"):
        api.template(name)

    assert [each["template"] for each in letters(api, "?reason=TEMPLATE 'two'")] == ["two"]
    assert replay(api, template="one") == {"replayed": 1}
    assert command("--until", "2020-01-01T00:00Z").startswith("0 replayed")
    assert command("--reason", "'two'", "--topic", USER).startswith("1 replayed")
    assert addresses() == ["one@example.test", "two@example.test"]
    assert api.request("POST", "dead-letters/replay", {"tempalte": "x"}).status_code == 400
    assert api.request("POST", f"dead-letters/{10**30}/replay").status_code == 404
    assert client_with("send", name="sender").get("/api/v1/dead-letters").status_code == 403


@pytest.mark.parametrize(("arguments", "named"), [((), "--all"), (("999",), "999"), (("--since", "soon"), "--since")])
def test_the_command_names_what_is_wrong_with_its_arguments(db, arguments, named):
    with pytest.raises(CommandError, match=named):
        command(*arguments)


def test_a_replay_does_not_restart_a_lifetime(api, arrive, workers, mailbox):
    arrive(mail_record("permit"), age=8 * 86400)
    api.template("permit")

    replay(api)

    settled()
    assert (Delivery.objects.get().status, mailbox.mails) == ("expired", [])


def test_a_record_that_names_a_delivery_from_the_api_does_not_stall_its_topic(api, workers, mailbox):
    api.template("permit", subject="{{ 1 // no }}")
    api.finished(api.send("permit", data={"no": 0}))
    api.template("permit", subject="Fixed")
    named = [("visnyk-delivery-id", str(Delivery.objects.get().id).encode())]

    consumers.store([Received(USER, 0, 0, 0, None, b"{}", named)])

    assert mailbox.wait_for(1)[0]["Subject"] == "Fixed"


def test_an_operator_replays_in_the_admin_and_a_viewer_only_looks(api, arrive, client):
    arrive(mail_record("<b>permit"), mail_record("permit"))
    api.template("permit")
    action = {"action": "replay_selected", "_selected_action": [each["id"] for each in letters(api)]}

    def post_as(group):
        account = User.objects.create(username=group, is_staff=True)
        account.groups.add(Group.objects.get(name=group))
        client.force_login(account)
        return client.post(ADMIN, action, follow=True).text

    assert "There is no template" in post_as("viewer")
    assert addresses() == []
    assert "Replayed: 1." in post_as("operator")
    assert addresses() == ["ana@example.test"]
    assert list(LogEntry.objects.values_list("user__username", "change_message")) == [("operator", "Replayed: 1")]
    assert "<b>permit" not in client.get(f"{ADMIN}{action['_selected_action'][1]}/change/").text


def test_erasing_a_person_removes_the_records_that_name_them(api, arrive):
    officer = user_record("officers", user("ana") | {"realm": "OFFICER"})
    arrive(user_record("citizens", user("ana")), officer, mail_record("other", "bo@example.test", friend="ana"))

    api.ok("POST", "personal-data/erase", {"id": "ana"})

    assert [each["template"] for each in letters(api, "?replayed=false")] == ["other", "officers"]


@pytest.mark.slow
class TestWithKafka:
    def test_a_sensitive_records_letter_has_metadata_only_even_if_it_is_broken(self, api, arrive, kafka, drain_outbox):
        api.template("код", subject="{{ missing }}", type="otp")
        code = mail_record("channel-confirmation", verificationCode="482913")

        arrive(mail_record("код", code="482913"), code, json.dumps(code).encode()[:-5])

        drain_outbox()
        published = kafka.read(f"{USER}.DLT", 3)
        assert [record.value() for record in published] == [None] * 3
        assert "482913" not in repr([[each.headers() for each in published], list(DeadLetter.objects.values())])
        assert replay(api) == {"sensitive": 3}
        assert "3 sensitive" in command("--from-topic", f"{USER}.DLT")

    def test_a_failed_code_is_dead_lettered_without_its_text(self, api, arrive, kafka, workers, mailbox):
        api.template("channel-confirmation", body="{{ code }}")
        mailbox.final_replies["ana@example.test"] = REFUSAL

        arrive(mail_record("channel-confirmation", code="482913"))

        assert [record.value() for record in kafka.read("email-notifications.DLT", 1)] == [None]
        assert replay(api) == {"sensitive": 1}

    def test_a_failed_delivery_goes_to_its_channels_topic_and_is_replayed_alone(
        self, api, arrive, kafka, workers, mailbox
    ):
        api.template("permit", subject="Permit", body="<p>No {{ no }}</p>")
        api.template("permit", "inbox", body="No {{ no }}")
        api.ok("PUT", "recipients/ana", {"email": "ana@example.test"})
        mailbox.final_replies["ana@example.test"] = REFUSAL
        api.finished(api.send("permit", data={"no": 1}))

        arrive(user_record("permit", user("ana", no=17)))

        [record] = kafka.read("email-notifications.DLT", 1)
        assert json.loads(record.value()) == {
            "context": {key: value for key, value in CONTEXT.items() if value},
            "notification": {"subject": "Permit", "message": "<p>No 17</p>"},
            "recipient": {"id": "ana", "email": "ana@example.test"},
        }
        assert REFUSAL[4:] in dict(record.headers())["kafka_dlt-exception-message"].decode()
        assert len(letters(api)) == 1

        mailbox.final_replies.clear()
        assert command("--from-topic", "email-notifications.DLT").startswith("1 replayed")
        assert command("--from-topic", "email-notifications.DLT").startswith("0 replayed, 1 already")
        DeadLetter.objects.all().delete()
        assert command("--from-topic", "email-notifications.DLT").startswith("0 replayed, 1 already")
        settled()
        assert (mailbox.recipients, Delivery.objects.filter(channel="inbox").count()) == (["ana@example.test"], 1)

    def test_expired_deliveries_are_dead_lettered_in_their_topics_formats(self, api, arrive, kafka, workers):
        api.template("permit", "inbox", subject="Permit", body="No {{ no }}")
        api.template("permit", "diia", subject="Permit", body="No {no}")
        api.ok("PUT", "recipients/ana", {"rnokpp": "3012345678"})

        arrive(user_record("permit", user("ana", no=17)), age=8 * 86400)

        inbox, diia = (json.loads(kafka.read(f"{name}-notifications.DLT", 1)[0].value()) for name in ("inbox", "diia"))
        assert (inbox["notification"]["message"], inbox["recipientName"]) == ("No 17", "ana")
        assert diia["diiaNotificationDto"]["templateName"] == "permit"
        assert diia["recipient"] == {"rnokpp": "3012345678", "id": "ana", "parameters": [{"key": "no", "value": "17"}]}
        assert replay(api) == {"expired": 2}

    def test_a_delivery_that_could_not_be_rendered_is_replayed_on_the_fixed_template(
        self, api, arrive, kafka, workers, mailbox
    ):
        api.template("permit", subject="{{ 1 // no }}")
        arrive(mail_record("permit", no=0))
        [letter] = until(lambda: letters(api))
        api.template("permit", subject="Fixed {{ no }}")

        assert replay(api, letter) == {"replayed": 1}
        DeadLetter.objects.update(replayed_at=None)
        replay(api, letter)

        settled()
        assert mailbox.subjects == ["Fixed 0"]

    def test_an_unknown_user_is_a_final_failure_that_is_replayed_once_they_exist(
        self, api, arrive, kafka, simulated_directory, workers, mailbox, monkeypatch
    ):
        api.template("permit")

        arrive(user_record("permit", user("nobody", no=17)))

        [record] = kafka.read(f"{USER}.DLT", 1)
        assert json.loads(record.value())["recipients"] == [user("nobody", no=17)]
        assert list(Delivery.objects.values_list("status", "reason")) == [("failed", "unknown_recipient")]
        assert letters(api)[0]["reason"] == "The directory has no such user."

        answer, found = simulated_directory.answer, (200, [{"id": "id-new", "username": "nobody"}])
        monkeypatch.setattr(simulated_directory, "answer", lambda *to: found if "username" in to[1] else answer(*to))
        assert replay(api) == {"replayed": 1}
        settled()
        assert "1 already" in command("--from-topic", f"{USER}.DLT")
        assert mailbox.recipients == ["new@example.test"]

    def test_a_topic_that_the_java_service_filled_is_replayed_once(self, api, kafka):
        api.template("permit")

        def from_java(value, offset):
            headers = {
                "topic": (kafka.prefix + USER).encode(),
                "partition": struct.pack(">i", 14),
                "offset": struct.pack(">q", offset),
                "timestamp": struct.pack(">q", now),
            }
            kafka.produce(f"{USER}.DLT", value, [(f"kafka_dlt-original-{key}", each) for key, each in headers.items()])

        now = int(time.time() * 1000)
        from_java(mail_record("permit", "a@example.test"), 1)
        from_java(mail_record("permit", "a@example.test"), 1)
        from_java(b'"%s"' % base64.b64encode(json.dumps(mail_record("permit", "b@example.test")).encode()), 2)
        from_java(mail_record("channel-confirmation", verificationCode="482913"), 3)
        from_java(b"{broken", 4)
        kafka.produce(f"{USER}.DLT", mail_record("permit", "c@example.test"), [("kafka_dlt-original-offset", b"?")])

        for _ in range(2):
            with pytest.raises(CommandError, match="still refused"):
                command("--from-topic", f"{USER}.DLT")

        assert addresses() == ["a@example.test", "b@example.test", "c@example.test"]
        assert [each["sensitive"] for each in letters(api, "?replayed=false")] == [False, True]
        assert DeadLetter.objects.get(sensitive=True).value is None

    def test_reading_the_topic_does_not_bring_an_erased_recipient_back(self, api, arrive, kafka, drain_outbox):
        arrive(user_record("permit", user("ana"), user("bo")))
        drain_outbox()
        api.ok("POST", "personal-data/erase", {"id": "ana"})
        api.template("permit", "inbox")

        with pytest.raises(CommandError, match="still refused"):
            command("--from-topic", f"{USER}.DLT")

        assert addresses() == ["bo"]

    def test_neither_the_topic_nor_a_copy_from_it_restores_a_letter_that_was_erased_whole(
        self, api, arrive, kafka, workers, mailbox
    ):
        api.template("permit")
        mailbox.final_replies["ana@example.test"] = REFUSAL
        arrive(mail_record("permit"), mail_record("later"))
        [copy], _ = kafka.read(f"{USER}.DLT", 1), kafka.read("email-notifications.DLT", 1)
        api.ok("POST", "personal-data/erase", {"addresses": ["ana@example.test"]})
        api.template("later")

        for topic in (USER, "email-notifications"):
            assert "1 sensitive" in command("--from-topic", f"{topic}.DLT")
        consumers.store([Received(kafka.prefix + USER, 0, 9, 0, None, copy.value(), copy.headers())])

        assert addresses() == []
        assert list(DeadLetter.objects.values_list("value", "reason")) == [(None, ERASED)] * 2

    def test_a_dead_letter_copied_back_to_its_topic_sends_only_what_was_missed(self, api, kafka, workers, mailbox):
        api.template("permit", subject="{{ no }}")
        recipients = by_email("a@example.test", no=1), by_email("b@example.test")
        kafka.produce(USER, user_record("permit", *recipients, exactly=True))
        workers.consume()
        [letter] = kafka.read(f"{USER}.DLT", 1)

        kafka.produce(USER, letter.value().replace(b'"parameters": {}', b'"parameters": {"no": 2}'), letter.headers())

        mailbox.wait_for(2)
        assert addresses() == ["a@example.test", "b@example.test"]
