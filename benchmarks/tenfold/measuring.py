"""One probe's cost on one site. PostgreSQL's own counts show a query for each row, or a scan, however busy the host."""

import shlex
import time
from typing import NamedTuple

import requests

from tests.support.routes import OF_CITIZENS

_COUNTS = """SELECT coalesce(sum(calls), 0)::int, coalesce(sum(shared_blks_hit + shared_blks_read), 0)::int
    FROM pg_stat_statements WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND query !~ 'pg_stat_statements'"""


class Cost(NamedTuple):
    ms: float
    queries: int
    """With each row's check of a deferred foreign key, which PostgreSQL counts as one."""
    pages: int
    """Of 8 KB, that the queries touched."""


class NotOffered(Exception):
    pass


def target_of(probe):
    method, path = probe.line.split(" ", 1)
    return method, path if method == "visnyk" or path.startswith("/") else f"/api/v1/{path}"


def measure(site, probe, run):
    method, target = target_of(probe)
    action = _command(site, target) if method == "visnyk" else _request(site, probe, run)
    site.counter.execute("SELECT pg_stat_statements_reset()")
    started = time.perf_counter()
    action()
    ms = (time.perf_counter() - started) * 1000
    return Cost(ms, *site.counter.execute(_COUNTS).fetchone())


def _command(site, arguments):
    # The doctor fails, since no worker runs here.
    return lambda: site.run(*shlex.split(arguments), check=arguments != "doctor")


def _request(site, probe, run):
    """Encoded beforehand, so that the client's work is not timed."""
    method, path = target_of(probe)
    credential = site.issuer.token(f"p{run}") if path.startswith(OF_CITIZENS) else site.key
    request = requests.Request(method, site.url + path)
    request.headers = {"Authorization": f"Bearer {credential}", "X-Access-Token": credential}
    if isinstance(probe.body, bytes):
        request.data = probe.body
    elif probe.body and "file" in probe.body:
        request.data, request.files = {"template": probe.body["template"]}, {"file": probe.body["file"]}
    elif path.startswith("/admin/"):
        request.data = probe.body
    elif path.endswith("/callback"):
        request.data, request.headers = site.whatsapp.signed(probe.body)
    else:
        request.json = probe.body
    prepared = site.browser.prepare_request(request)

    def action():
        with site.browser.send(prepared, allow_redirects=False, stream=True) as reply:
            content = next(reply.iter_lines()) if path.endswith("/events") else reply.content
        if probe.optional and reply.status_code in (403, 404):
            raise NotOffered
        assert reply.status_code < 400, (probe.line, reply.status_code, content[:500], site.log[-2000:])

    return action
