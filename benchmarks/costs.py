"""What one mail costs in processor time and disk, for the sizing guide."""

import contextlib

import psutil

_BYTES = """SELECT pg_current_wal_lsn() - '0/0',
    pg_total_relation_size('notifications_notification') + pg_total_relation_size('notifications_delivery')"""


@contextlib.contextmanager
def printed(lab, site, mails):
    """The block starts the site's roles, and sends that many mails."""
    servers = {"PostgreSQL": lab.postgres.process, "mail server": site.sink.process}
    before = {name: _cpu_seconds(process) for name, process in servers.items()}
    [(wal_before, _)] = site.query(_BYTES)
    yield
    for name, process in ({process.args[-1]: process for process in site.processes} | servers).items():
        print(f"  {name:12}{(_cpu_seconds(process) - before.get(name, 0)) / mails * 1e6:12,.0f} µs a mail")
    [(wal, stored)] = site.query(_BYTES)
    print(f"  {'stored':12}{stored / mails:12,.0f} bytes a mail")
    print(f"  {'WAL':12}{(wal - wal_before) / mails:12,.0f} bytes a mail")


def _cpu_seconds(started):
    """With that of its children, living and ended."""
    process = psutil.Process(started.pid)
    return sum(sum(each.cpu_times()[:4]) for each in (process, *process.children(recursive=True)))
