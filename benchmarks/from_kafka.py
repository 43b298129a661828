"""Records on `user-notifications` to their last delivery."""

import functools
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import requests

from benchmarks import lab as steps
from benchmarks import workload
from core.ids import first_id_at
from tests.support.directory import DirectoryProcess
from tests.support.postfix import SmtpSink
from tests.support.schema_registry import SchemaRegistry
from tests.support.twilio import TwilioStandIn

RECORDS = 50_000
POST_OFFICE_SETTINGS = [(2, 1, 3000), (3, 1, 3000), (2, 2, 6000), (3, 5, 3000)]
"""Processes, threads in each, and batch size."""


def post_office_rate(lab):
    def rate(count, settings):
        with SmtpSink() as sink:
            url = lab.postgres.create_database()
            arguments = map(str, (url, sink.port, count, *settings))
            command = [sys.executable, "-m", "benchmarks.references.post_office_rate", *arguments]
            seconds = float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
            assert sink.count == count
            lab.drop(url)
            return count / seconds

    best = max(POST_OFFICE_SETTINGS, key=lambda settings: rate(lab.size(6000), settings))
    return rate(lab.size(RECORDS), best)


def mails_a_second(site, count, record=workload.record_by_address):
    """The site must have its web role running."""
    steps.add_email_template(site)
    steps.produce(site, map(record, range(count)))
    steps.start_sending(site)
    before = time.time()
    site.start("consume")
    ended = steps.wait(lambda: site.sink.count >= count)
    ours = f"channel = 'email' AND id > '{first_id_at(before)}'"
    steps.check_each_went_once(site, count, ours)
    assert site.sink.count == count
    return count / (ended - steps.first_accepted_at(site, before))


def email_rate(lab):
    with lab.site() as site:
        site.start("web")
        return mails_a_second(site, lab.size(RECORDS))


def beside_email(measure):
    """Makes a case of a variant of `email`. The reference runs straight after it, since the machine's pace drifts."""
    return functools.wraps(measure)(lambda lab: (measure(lab), email_rate(lab)))


def email(lab):
    return email_rate(lab), lab.once(post_office_rate)


def inbox(lab):
    count = lab.size(RECORDS)
    with lab.site() as site:
        site.start("web")
        site.api.template("notice", "inbox", subject=workload.SUBJECT, body=workload.TEXT)
        steps.produce(site, map(workload.record_to_user, range(count)))
        steps.start_sending(site)
        site.start("consume")
        rate = _rate_of_inbox_rows(site, count)
    return rate, lab.once(post_office_rate)


@beside_email
def policy(lab):
    """Each recipient is a person with preferences of their own; quiet hours and the rate limit are on."""
    count = lab.size(RECORDS)

    def record(number):
        channels = [{"channel": "email", "email": workload.address(number)}]
        return workload.record(number, "notice", {"id": workload.user(number), "channels": channels}, False)

    with lab.site(VISNYK_TIME_ZONE="UTC") as site:
        site.start("web")
        hour = time.gmtime().tm_hour
        site.api.setting("quiet_hours.start", f"{(hour + 6) % 24:02}:00")
        site.api.setting("quiet_hours.end", f"{(hour + 12) % 24:02}:00")
        site.api.setting("rate_limit.count", 5)
        site.api.ok("PUT", "recipients/model/preferences", {"channels": {"sms": False}})
        site.query(
            """INSERT INTO recipients_preferences (realm, subject, document)
               SELECT realm, unnest(%s::text[]), document FROM recipients_preferences""",
            [[workload.user(number) for number in range(count)]],
        )
        rate = mails_a_second(site, count, record)
        assert site.query("SELECT count(*) FROM notifications_charge") == [(count,)]
    return rate


@beside_email
def isolation(lab):
    """The `email` case while every connection to the SMS provider hangs."""
    with lab.site() as site, TwilioStandIn() as twilio:
        twilio.hanging = True
        site.start("web")
        site.api.provider("twilio", "twilio", twilio.config)
        site.api.template("text", "sms", subject="", body="Hello")
        site.api.send("text", [{"phone": f"+38067{1_000_000 + number}"} for number in range(5000)])
        rate = mails_a_second(site, lab.size(RECORDS))
        assert twilio.connections
    return rate


@beside_email
def audit(lab):
    """The `email` case with an audit event for each mail."""
    count = lab.size(RECORDS)
    with SchemaRegistry() as registry, lab.site(SCHEMA_REGISTRY_URL=registry.url) as site:
        site.start("web")
        rate = mails_a_second(site, count)
        assert len(site.topics.read("audit-events", count)) == count
    return rate


def directory(lab):
    count = lab.size(10_000)
    with DirectoryProcess(0.02) as slow, lab.site(**slow.env) as site:
        site.start("web")
        rate = mails_a_second(site, count, workload.record_to_user)
        with requests.Session() as session:
            token = session.post(f"{slow.url}/realms/citizens/protocol/openid-connect/token").json()["access_token"]
            session.headers.update({"Authorization": f"Bearer {token}", "X-Access-Token": token})
            started = time.time()
            for name in map(workload.user, range(200)):
                [user] = session.get(f"{slow.url}/admin/realms/citizens/users?username={name}&exact=true").json()
                session.get(f"{slow.url}/api/settings/{user['id']}").raise_for_status()
            return rate, 200 / (time.time() - started)


def urgent(lab):
    """The p99 in milliseconds from request to the mail server's 250, while bulk mail drains."""
    backlog, asked_at = lab.size(100_000), {}

    def ask(way, send):
        while site.sink.count < backlog * 0.9:
            address = f"{way}{len(asked_at)}@example.test"
            asked_at[address] = time.time()
            send(address)
            time.sleep(0.07)

    def by_rest(address):
        site.api.send("code", {"email": address}, data=workload.data(0))

    def by_kafka(address):
        channels = [{"channel": "email", "email": address}]
        site.topics.produce("user-notifications", workload.record(0, "code", {"channels": channels}, True))

    with lab.site() as site:
        site.start("web")
        steps.add_email_template(site)
        steps.add_email_template(site, "code", type="otp")
        site.api.ok("PATCH", "channels/email", {"paused": True})
        recipients = [{"email": workload.address(n), "data": workload.data(n)} for n in range(backlog)]
        steps.accept_all(site, "notice", recipients, priority="bulk")
        steps.start_sending(site)
        site.start("consume")
        by_kafka("first@example.test")
        steps.wait(lambda: site.query("SELECT 1 FROM notifications_delivery WHERE sensitive"), every=0.5)
        site.api.ok("PATCH", "channels/email", {"paused": False})
        steps.wait(lambda: site.sink.count > backlog * 0.02)
        with ThreadPoolExecutor() as threads:
            list(threads.map(ask, ("rest", "kafka"), (by_rest, by_kafka)))
        steps.wait(lambda: site.sink.count >= backlog + len(asked_at) + 1)
        steps.check_each_went_once(site, site.sink.count)
        sent_at = dict(
            site.query(
                "SELECT address, (attempts::json -> 0 ->> 'at')::float FROM notifications_delivery WHERE sensitive"
            )
        )
    waits = [sorted(sent_at[a] - at for a, at in asked_at.items() if a.startswith(way)) for way in ("rest", "kafka")]
    return 1000 * max(each[int(len(each) * 0.99)] for each in waits), 250


def _rate_of_inbox_rows(site, count):
    steps.wait(lambda: site.query("SELECT count(*) FROM inbox_inboxmessage")[0][0] >= count, every=0.5)
    steps.check_each_went_once(site, count)
    [(distinct,)] = site.query("SELECT count(DISTINCT owner) FROM inbox_inboxmessage")
    [(ended,)] = site.query("SELECT max(updated_at) FROM notifications_delivery")
    assert distinct == count
    return count / (ended.timestamp() - steps.first_accepted_at(site))
