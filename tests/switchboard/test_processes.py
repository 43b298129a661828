import re

import psycopg
import pytest

from tests.support.waiting import until
from tests.switchboard.conftest import Board

pytestmark = pytest.mark.slow

BLOCKED_DELETE = (
    "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query ~ 'DELETE FROM switchboard_match'"
)


def listed(mails):
    return sorted([int(n) for n in re.findall(r"\[(\d+)]", mail.get_body(["plain"]).get_content())] for mail in mails)


def test_each_activity_is_in_one_digest_with_two_schedulers_and_a_kill_in_the_middle_of_a_flush(production, mailbox):
    production.start("web")
    board = Board(production.api).prepare()
    board.follow("tens", consolidated=True, every=10)
    for n in range(20):
        board.publish(n=n)

    with psycopg.connect(production.env["DATABASE_URL"]) as holder:
        # The flush then stops after it has accepted the digests and before it has removed their matches.
        holder.execute("SELECT FROM switchboard_match FOR UPDATE")
        doomed = production.start("scheduler")
        until(lambda: production.query(BLOCKED_DELETE), what=lambda: production.log)
        production.kill(doomed)
    assert production.query("SELECT count(*) FROM notifications_notification") == [(0,)]

    for role in ("scheduler", "scheduler", "worker"):
        production.start(role)
    mailbox.wait_for(2)
    board.follow("tens", consolidated=True, every=10, cron="* * * * * *")
    for n in range(20, 120):
        board.publish(n=n)
    until(lambda: board.group("tens")["waiting"] == 0)

    [(count,)] = production.query("SELECT count(*) FROM notifications_notification")
    digests = listed(mailbox.wait_for(count))
    assert digests[:2] == [list(range(10)), list(range(10, 20))]
    assert [n for digest in digests for n in digest] == list(range(120))


def test_embedded_mode_sends_group_and_type_digests(embedded, mailbox):
    embedded.env |= mailbox.env
    embedded.start("up")
    board = Board(embedded.api).prepare()
    board.follow("pairs", consolidated=True, every=2)
    board.api.ok("PUT", "types/tips", {"digest_cron": "*/2 * * * * *"})
    board.api.template("tip", type="tips")

    for n in (1, 1, 2):
        board.publish(n=n, headers={"Idempotency-Key": str(n)})
    board.api.send("tip")

    mailbox.wait_for(2)
    assert sorted(mailbox.subjects) == ["pairs 2", "tips: 1 update"]
    assert listed(mailbox.mails) == [[], [1, 2]]
