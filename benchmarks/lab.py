"""The services that the cases share, with their stock settings, and a fresh Visnyk for each case."""

import contextlib
import functools
import json
import time

from benchmarks import workload
from core.ids import first_id_at
from tests.support.kafka import Kafka, Topics
from tests.support.postfix import SmtpSink
from tests.support.postgres import Postgres
from tests.support.redis import Redis
from tests.support.site import Site

UNFINISHED = "SELECT EXISTS (SELECT FROM notifications_delivery WHERE due_at IS NOT NULL)"


class Lab(contextlib.ExitStack):
    def __init__(self, scale):
        super().__init__()
        self.scale = scale
        self._measured = {}

    def size(self, count):
        return max(1, round(count * self.scale))

    def once(self, measure):
        """For a figure that several cases compare with."""
        if measure not in self._measured:
            self._measured[measure] = measure(self)
        return self._measured[measure]

    def start_round(self):
        self._measured.clear()

    @functools.cached_property
    def postgres(self):
        return self.enter_context(Postgres(durable=True))

    @functools.cached_property
    def kafka(self):
        return self.enter_context(Kafka(quick=False))

    @contextlib.contextmanager
    def site(self, **env):
        """Migrated, with `site.topics` and `site.sink`, and with no role started."""
        with Redis() as redis, SmtpSink() as sink:
            topics = Topics(self.kafka.bootstrap_servers)
            stock = {"DATABASE_URL": self.postgres.create_database(), "REDIS_URL": redis.url, **topics.env}
            with Site(**stock | {"SMTP_URL": sink.url, "EMAIL_FROM": workload.SENDER} | env) as site:
                site.topics, site.sink = topics, sink
                site.run("migrate")
                yield site
            self.drop(stock["DATABASE_URL"])

    def drop(self, url):
        """So that one case's vacuum and checkpoint do not fall on the next."""
        with Site(DATABASE_URL=self.postgres.url()) as server:
            server.query(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")
            server.query("CHECKPOINT")


def start_sending(site):
    site.start("scheduler")
    site.start("worker")
    wait(lambda: site.query("SELECT count(*) FROM core_lease WHERE name ~ '^worker:'") == [(2,)])
    time.sleep(1)


def add_email_template(site, name="notice", **more):
    site.api.template(name, subject=workload.SUBJECT, body=workload.HTML, text=workload.TEXT, **more)


def produce(site, records):
    site.topics.produce("user-notifications", next(records))
    for record in records:
        while len(site.topics.producer) > 50_000:
            site.topics.producer.poll(0.05)
        value = json.dumps(record, ensure_ascii=False)
        site.topics.producer.produce(f"{site.topics.prefix}user-notifications", value)
    assert site.topics.producer.flush(120) == 0


def accept_all(site, template, recipients, **more):
    for start in range(0, len(recipients), 5000):
        site.api.send(template, recipients[start : start + 5000], **more)


def wait(condition, every=0.02, timeout=1800):
    """Returns the time at which the condition held."""
    deadline = time.time() + timeout
    while not condition():
        assert time.time() < deadline, "It never finished."
        time.sleep(every)
    return time.time()


def first_accepted_at(site, after=0):
    """From the first id, which is made as its record is read."""
    [(first,)] = site.query(
        "SELECT id FROM notifications_notification WHERE id > %s ORDER BY id LIMIT 1", [first_id_at(after)]
    )
    return int(first.hex[:12], 16) / 1000


def check_each_went_once(site, count, where="TRUE"):
    """With the receiver's own count equal to `count`, this shows that none was lost and none repeated."""
    wait(lambda: site.query(f"{UNFINISHED[:-1]} AND {where})") == [(False,)], every=0.2)
    found = site.query(
        f"""SELECT status IN ('sent', 'delivered') AND attempts::json -> 0 ->> 'outcome' IN ('sent', 'delivered'),
                   count(*)
            FROM notifications_delivery WHERE attempts <> '' AND {where} GROUP BY 1"""
    )
    assert found == [(True, count)], found
