"""Whether speed and memory hold as rows pile up."""

import contextlib
import re
import statistics
import subprocess
import time
from pathlib import Path

from benchmarks import costs, workload
from benchmarks.from_kafka import RECORDS, mails_a_second
from tests.support.issuer import Issuer

TABLES = ["notifications_notification", "notifications_delivery", "inbox_inboxmessage"]
MESSAGES_EACH = 50

# Ids from an hour ago, in order, as real ones are.
_OLD = """FROM generate_series(1, {count}) AS n,
    LATERAL (SELECT (lpad(to_hex({since} + n / 2), 12, '0') || lpad(to_hex(n), 20, '0'))::uuid AS id) AS made"""
_FILL = [
    f"""INSERT INTO notifications_notification (id, created_at, caller, template, type, priority, context, identity)
        SELECT id, now(), 'kafka:old', 'notice', 'general', 'normal',
               jsonb_build_object('businessProcess', 'permit', 'businessProcessInstanceId', n::text), 'old:' || n
        {_OLD}""",
    f"""INSERT INTO notifications_delivery (id, notification_id, position, channel, address, realm, recipient, subject,
            priority, sensitive, watched, payload, size, status, reason, detail, lane, expires_at, updated_at)
        SELECT id, id, 0, 'email', 'u' || to_hex(hashint4(n)) || '@old.test', 'citizen', '', '',
            'normal', false, false, '{{{{}}}}', 2, 'sent', '', '', 'email:normal', now(), now() {_OLD}""",
    f"""INSERT INTO inbox_inboxmessage (id, realm, owner, subject, body, archived, created_at)
        SELECT id, 'citizen', 'p' || n % {{people}}, 'Notice', 'No ' || n, false, now() - n * interval '1 ms' {_OLD}""",
]


def growth(lab):
    """The figures of whichever measure keeps the least of its speed."""
    small, large = (_rates(lab, count) for count in (10_000, lab.size(5_000_000)))
    for name in small:
        print(f"  {name:12}{large[name]:12,.0f}{small[name]:12,.0f}{large[name] / small[name]:8.2f}")
    worst = min(small, key=lambda name: large[name] / small[name])
    return large[worst], small[worst]


def memory(lab):
    """The largest process's peak in MB, from a backlog on Kafka until its last mail."""

    def peak(count, *, show_costs=False):
        with lab.site() as site:
            with costs.printed(lab, site, count) if show_costs else contextlib.nullcontext():
                site.start("web")
                print(f"  {count:<12,}{mails_a_second(site, count):12,.0f} mails a second")
            groups = ",".join(str(process.pid) for process in site.processes)
            pids = subprocess.run(["pgrep", "-g", groups], capture_output=True, text=True, check=True).stdout.split()
            peaks = [re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1] for pid in pids]
            return max(map(int, peaks)) / 1024

    return peak(lab.size(1_000_000), show_costs=True), peak(10_000)


def _rates(lab, count):
    with Issuer() as issuer, lab.site(**issuer.env) as site:
        _fill(site, count)
        site.start("web")
        [(id_,)] = site.query("SELECT id FROM notifications_notification ORDER BY id LIMIT 1")
        citizen = {"Authorization": f"Bearer {issuer.token('p1')}"}
        with site.sign_in() as session:
            rates = {
                name: _pages_a_second(session, site.url + path, headers)
                for name, path, headers in (
                    ("inbox page", "/api/v1/inbox", citizen),
                    ("unread count", "/api/v1/inbox/unread-count", citizen),
                    ("status", f"/api/v1/notifications/{id_}", site.authorization),
                    ("admin list", "/admin/notifications/delivery/", {}),
                )
            }
        return {**rates, "email": mails_a_second(site, lab.size(RECORDS), workload.record_by_address)}


def _fill(site, count):
    """Indexes are built afterwards, which takes minutes less."""
    indexes = site.query(
        "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = ANY (%s) AND indexname !~ 'pkey'", [TABLES]
    )
    site.query(f"DROP INDEX {', '.join(name for name, _ in indexes)}")
    for statement in _FILL:
        site.query(statement.format(count=count, since=int(time.time() - 3600) * 1000, people=count // MESSAGES_EACH))
    for _, definition in indexes:
        site.query(f"SET maintenance_work_mem = '1GB'; {definition}")
    site.query("VACUUM ANALYZE")
    site.query("CHECKPOINT")


def _pages_a_second(session, url, headers):
    seconds = []
    for _ in range(200):
        started = time.perf_counter()
        assert session.get(url, headers=headers, allow_redirects=False).status_code == 200, url
        seconds.append(time.perf_counter() - started)
    return 1 / statistics.median(seconds)
