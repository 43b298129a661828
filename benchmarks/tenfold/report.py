"""Naming the probes, judging their costs, and finding what has no probe."""

import functools
import re

from django.core.management import get_commands
from django.urls import resolve

from benchmarks.tenfold.measuring import target_of
from tests.support.routes import routes

HEADER = f"{'':74}{'job':>4}{'ms':>8}{'at 10x':>8}{'queries':>9}{'at 10x':>8}{'pages':>8}{'at 10x':>8}"
SLACK = 2
NOISE = {"ms": 15, "queries": 5, "pages": 100}

_OWN_PACKAGES = {"config", "core", "channels", "inbox", "notifications", "recipients", "switchboard", "templates_app"}
# The roles are what the other benchmarks measure. The rest need Keycloak, end the session or only redirect.
_UNTIMED = re.compile(r"visnyk (up|web|worker|scheduler|consume)$|/admin/(oidc/.*|logout/|\{url\}|.*/\{object_id\}/)$")


def name_of(probe):
    method, target = target_of(probe)
    query = re.sub(r"=[^&]{20,}|&.{20,}", "…", target.partition("?")[2])
    return f"{_subject(probe)}{f'?{query}' if query and method == 'GET' else ''}{probe.note and f': {probe.note}'}"


def grew(probe, usual, tenfold):
    return bool(_outgrown(probe, usual, tenfold) - {"pages"})


def line(probe, usual, tenfold):
    """A scan that costs no time yet is only marked: it is how the admin's lists count and search."""
    figures = "".join(f"{small:9,.0f}{large:8,.0f}" for small, large in zip(usual, tenfold, strict=True))
    mark = "  GREW" if grew(probe, usual, tenfold) else "  scans" if _outgrown(probe, usual, tenfold) else ""
    return f"{name_of(probe):73.73}{probe.job:3}x{figures}{mark}"


def without_probe(probes):
    probed = {_subject(probe) for probe in probes}
    probed |= {subject.split()[1] for subject in probed}
    wanted = [f"visnyk {name}" for name, app in get_commands().items() if app.split(".")[0] in _OWN_PACKAGES]
    for name, path, view in routes():
        name = _names()[resolve(path).route]
        if hasattr(view, "cls"):
            wanted += [f"{method} {name}" for method in {*view.cls().allowed_methods} - {"HEAD", "OPTIONS"}]
        else:
            wanted.append(name)
    return sorted({each for each in wanted if each not in probed and not _UNTIMED.search(each)})


def _subject(probe):
    method, target = target_of(probe)
    return f"{method} {target.split()[0] if method == 'visnyk' else _names()[resolve(target.split('?')[0]).route]}"


@functools.cache
def _names():
    """By the route that answers, since an earlier one may hide a later."""
    return {resolve(path).route: name for name, path, _view in reversed(list(routes()))}


def _outgrown(probe, usual, tenfold):
    """The measures that grew more than the job did."""
    allowed = {name: SLACK * probe.job * getattr(usual, name) + noise for name, noise in NOISE.items()}
    return {name for name, most in allowed.items() if getattr(tenfold, name) > most}
