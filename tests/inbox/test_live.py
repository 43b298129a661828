"""Streams that stay open, on real servers."""

import contextlib
import resource
import signal
import time
from pathlib import Path

import pytest
import requests

from inbox.live.hub import MOST_STREAMS_EACH
from tests.support.site import Site
from tests.support.streams import Stream
from tests.support.waiting import until

pytestmark = pytest.mark.slow


def start(site, issuer):
    site.env |= issuer.env
    process = site.start("up")
    site.api.template("news", "inbox", subject="{{ subject }}", body="Hello")
    return process


def send(site, subject, to="ana"):
    assert site.api.finished(site.api.send("news", {"id": to}, data={"subject": subject})) == {"delivered": 1}


def threads_of(process):
    """Of every process in its session."""
    count = 0
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            fields = path.read_text().rpartition(")")[2].split()
            count += int(fields[17]) if int(fields[3]) == process.pid else 0
    return count


def test_embedded_streams_bring_news_end_with_their_token_and_do_not_hold_up_a_stop(embedded, issuer):
    process = start(embedded, issuer)
    with Stream(embedded.url, issuer.token("ana")) as stream:
        assert stream.news() == ([], 0)
        send(embedded, "Private", to="bohdan")
        send(embedded, "Permit")
        assert stream.news() == (["Permit"], 1)
        requests.post(f"{embedded.url}/api/v1/inbox/read", headers={"Authorization": f"Bearer {issuer.token('ana')}"})
        assert stream.news() == ([], 0)

    send(embedded, "Missed")
    with Stream(embedded.url, issuer.token("ana", exp=int(time.time()) + 2), stream.last_id) as short_lived:
        assert short_lived.news() == (["Missed"], 1)
        assert list(short_lived.events) == []

    with contextlib.ExitStack() as opened:
        streams = [
            opened.enter_context(Stream(embedded.url, issuer.token("eva"))) for _ in range(MOST_STREAMS_EACH + 1)
        ]
        assert streams[-1].reply.status == 503
        streams[1].close()
        until(lambda: opened.enter_context(Stream(embedded.url, issuer.token("eva"))).reply.status == 200)

        process.send_signal(signal.SIGTERM)
        # A stream that was cut, not ended, would raise here.
        assert b"unread" in streams[0].reply.read()
        assert process.wait(60) == 0


def test_news_reach_another_node_without_redis_and_after_the_database_drops_its_connections(
    production, redis_server, issuer
):
    start(production, issuer)
    with Site(**production.env) as other:
        other.env["VISNYK_BIND"] = f"127.0.0.1:{other.port}"
        other.start("web")
        with Stream(other.url, issuer.token("ana")) as stream:
            stream.news()
            redis_server.kill()
            send(production, "Permit")
            assert stream.news() == (["Permit"], 1)

            production.query(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                "WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )
            until(lambda: production.api.try_send("news", {"id": "ana"}, data={"subject": "Fine"}).status_code == 202)
            assert stream.news() == (["Fine"], 2)


def test_two_thousand_idle_streams_hold_no_threads_or_database_connections(production, issuer):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    process = start(production, issuer)
    tokens = [issuer.token(f"person-{number}") for number in range(200)]
    threads_before = threads_of(process)

    with contextlib.ExitStack() as opened:
        streams = [opened.enter_context(Stream(production.url, token)) for token in tokens * 10]
        assert all(stream.news() == ([], 0) for stream in streams)
        assert threads_of(process) < threads_before + 30
        assert production.query("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()") < [(40,)]

        send(production, "Permit", to="person-199")
        assert streams[-1].news() == (["Permit"], 1)
