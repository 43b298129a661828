"""Usually nothing waits when PostgreSQL takes its statistics, so it takes a burst's backlog to be empty."""

import pytest

from core import database
from notifications import health, ledger, operations
from notifications.followups import fallback
from notifications.models import Delivery
from tests.support.api import people

BACKLOG = 2000


def rows_read():
    [(count,)] = database.query(
        "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables WHERE relname LIKE %s",
        ["notifications%"],
    )
    return count


def cancel_another(api):
    api.ok("POST", f"notifications/{api.send('news', headers={'Idempotency-Key': 'another'})}/cancel")


LOOKS = {
    "for urgent work": lambda api: ledger.has_due(["email:immediate"]),
    "a claim": lambda api: ledger.renew(ledger.claim("email:bulk", 10)),
    "for expired rows": lambda api: operations.expire_overdue(),
    "for stuck fallbacks": lambda api: fallback.pass_over_outages(),
    "health": lambda api: health.problems(),
    "cancelling another": cancel_another,
}


def test_a_backlog_that_the_statistics_do_not_know_of_is_not_read_by_other_work(api, news):
    api.send("news", people(BACKLOG))
    Delivery.objects.update(status="sent", due_at=None)
    database.query("ANALYZE notifications_delivery, notifications_notification")
    api.send("news", people(BACKLOG), priority="bulk")

    read = {}
    for name, look in LOOKS.items():
        before = rows_read()
        look(api)
        read[name] = rows_read() - before

    assert read == pytest.approx(dict.fromkeys(LOOKS, 0), abs=100)
