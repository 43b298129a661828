"""Requests a second, driven by wrk over 16 connections, with no worker running."""

import json
import re
import subprocess
import sys

from benchmarks import lab as steps
from benchmarks import workload
from tests.support.ports import is_listening

SECONDS = 10
GUNICORN_SETTINGS = [("--workers=2",), ("--workers=4",), ("--workers=2", "--threads=4")]

# Each request has other addresses.
_SCRIPT = """
wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.headers["Authorization"] = "%s"
local body, sent = [==[%s]==], 0
function request()
    sent = sent + 1
    return wrk.format(nil, nil, nil, (body:gsub("SERIAL", sent * 7919 %% 1000003)))
end
"""


def _send(number):
    return {"email": f"SERIAL.{workload.address(number)}", "data": workload.data(number)}


def _requests_a_second(site, path, body, seconds, table):
    script = site.folder / "load.lua"
    script.write_text(_SCRIPT % (site.authorization["Authorization"], json.dumps(body, ensure_ascii=False)))
    command = ["wrk", "--threads=1", "--connections=16", "--timeout=30s", f"--script={script}", site.url + path]
    subprocess.run([*command, "--duration=1s"], check=True, capture_output=True)
    report = subprocess.run([*command, f"--duration={seconds}s"], check=True, capture_output=True, text=True).stdout
    assert "Non-2xx" not in report, report
    answered = int(re.search(r"(\d+) requests in", report)[1])
    assert site.query(f"SELECT count(*) FROM {table}")[0][0] >= answered
    return float(re.search(r"Requests/sec: *([\d.]+)", report)[1])


def _visnyk(lab, path, body):
    with lab.site() as site:
        site.start("web")
        steps.add_email_template(site)
        return _requests_a_second(site, path, body, lab.size(SECONDS), "notifications_notification")


def single_rate(lab):
    return _visnyk(lab, "/api/v1/notifications", {"template": "notice", "recipients": [_send(1)]})


def rest(lab):
    rates = []
    with lab.site() as site:
        assert site.authorization
        site.query("CREATE TABLE bare_row (id bigserial PRIMARY KEY, body jsonb NOT NULL)")
        site.command = [sys.executable, "-m", "gunicorn", "benchmarks.references.bare_view"]
        for settings in GUNICORN_SETTINGS:
            server = site.start(f"--bind=127.0.0.1:{site.port}", *settings)
            steps.wait(lambda: is_listening(site.port))
            body = {"template": "notice", "recipients": [_send(1)]}
            site.api.ok("POST", "notifications", body)
            rates.append(_requests_a_second(site, "/api/v1/notifications", body, lab.size(SECONDS / 2), "bare_row"))
            site.kill(server)
            steps.wait(lambda: not is_listening(site.port))
    return lab.once(single_rate), max(rates)


def batch(lab):
    """1,000 notifications of one recipient each, which is more work than one notification of 1,000."""
    body = {"notifications": [{"template": "notice", "recipients": [_send(number)]} for number in range(1000)]}
    return 1000 * _visnyk(lab, "/api/v1/notifications/batch", body), lab.once(single_rate)
