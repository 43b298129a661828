"""Providers that take 50 ms a call. Each rate runs from the first arrival to the last."""

import asyncio
import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import requests

from benchmarks import lab as steps
from benchmarks import workload
from tests.support.diia import PUSH, DiiaStandIn
from tests.support.twilio import TwilioStandIn

DELAY = 0.05


class SlowRelay(asyncio.Protocol):
    """Just enough SMTP. `smtp-sink` can only wait whole seconds."""

    def __init__(self, arrived):
        self.arrived, self.buffer, self.in_content, self.recipient = arrived, b"", False, None

    def connection_made(self, transport):
        self.transport = transport
        transport.write(b"220 relay.test\r\n")

    def data_received(self, data):
        self.buffer += data
        if self.in_content and self.buffer.endswith(b"\r\n.\r\n"):
            self.buffer, self.in_content = b"", False
            asyncio.get_running_loop().call_later(DELAY, self.accept)
        elif not self.in_content:
            *lines, self.buffer = self.buffer.split(b"\r\n")
            self.transport.write(b"".join(map(self.answer, lines)))

    def answer(self, line):
        verb = line[:4].upper()
        self.in_content = verb == b"DATA"
        self.recipient = line if verb == b"RCPT" else self.recipient
        return {b"EHLO": b"250-relay.test\r\n250 PIPELINING\r\n", b"DATA": b"354 Go\r\n"}.get(verb, b"250 OK\r\n")

    def accept(self):
        self.arrived.append(self.recipient)
        self.transport.write(b"250 OK\r\n")


@contextlib.contextmanager
def slow_relay_server(arrived):
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(loop.create_server(lambda: SlowRelay(arrived), "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield f"smtp://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    loop.call_soon_threadsafe(loop.stop)


def _drain_rate(site, channel, recipients, arrived, key=lambda each: each):
    site.api.ok("PATCH", f"channels/{channel}", {"paused": True})
    steps.accept_all(site, "notice", recipients)
    steps.start_sending(site)
    site.api.ok("PATCH", f"channels/{channel}", {"paused": False})
    started = steps.wait(lambda: arrived, every=0.005) - DELAY
    ended = steps.wait(lambda: len(arrived) >= len(recipients))
    steps.check_each_went_once(site, len(recipients))
    assert len(set(map(key, arrived))) == len(arrived) == len(recipients)
    return len(recipients) / (ended - started)


def slow_relay(lab):
    arrived = []
    with slow_relay_server(arrived) as url, lab.site(SMTP_URL=url, SMTP_CONNECTIONS="64") as site:
        site.start("web")
        steps.add_email_template(site)
        recipients = [{"email": workload.address(n), "data": workload.data(n)} for n in range(lab.size(20_000))]
        return _drain_rate(site, "email", recipients, arrived), 64 / DELAY


def http_channel(lab):
    with TwilioStandIn(DELAY) as twilio, lab.site() as site:
        site.start("web")
        site.api.provider("twilio", "twilio", twilio.config, connections=32)
        site.api.template("notice", "sms", subject="", body=workload.SHORT)
        recipients = [{"phone": f"+38067{1_000_000 + n}", "data": workload.data(n)} for n in range(lab.size(10_000))]
        return _drain_rate(site, "sms", recipients, twilio.received, lambda each: each.address), 32 / DELAY


def diia(lab):
    with DiiaStandIn(DELAY) as stand_in, lab.site(**stand_in.environment) as site:
        site.start("web")
        body = workload.SHORT.replace("{{ ", "{").replace(" }}", "}")
        site.api.template("notice", "diia", subject="Послугу надано", body=body)
        recipients = [{"rnokpp": f"{n:010}", "data": workload.data(n)} for n in range(lab.size(50_000))]
        rate = _drain_rate(site, "diia", recipients, stand_in.received, lambda each: each.address)
        return rate, _one_call_each(stand_in, recipients[:1600])


def _one_call_each(stand_in, recipients):
    def push(share):
        with requests.Session() as session:
            session.headers["Authorization"] = f"Bearer {next(iter(stand_in.tokens))}"
            for each in share:
                parameters = [{"key": key, "value": value} for key, value in each["data"].items()]
                person = {"rnokpp": each["rnokpp"], "id": each["rnokpp"], "parameters": parameters}
                body = {"templateId": next(iter(stand_in.templates)), "recipients": [person]}
                session.post(stand_in.url + PUSH, json=body).raise_for_status()

    started = time.time()
    with ThreadPoolExecutor(16) as threads:
        list(threads.map(push, [recipients[first::16] for first in range(16)]))
    return len(recipients) / (time.time() - started)
