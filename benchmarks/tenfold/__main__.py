"""Times every endpoint, admin page and command on a site of the usual size and on one ten times as large.

Each figure is the least of three runs, but a command runs once. No worker runs, so what is stored stays as it is.
"""

import argparse
import contextlib
import os
import secrets
import sys

import django
import psycopg

from benchmarks.tenfold import report, stock
from benchmarks.tenfold.measuring import Cost, NotOffered, measure
from benchmarks.tenfold.probes import RUNS, every_probe
from tests.support.issuer import Issuer
from tests.support.mailbox import Mailbox
from tests.support.postgres import Postgres
from tests.support.redis import Redis
from tests.support.site import Site
from tests.support.whatsapp import WhatsAppStandIn

SIZES = (1, 10)


def main():
    parser = argparse.ArgumentParser("scripts/bench --tenfold", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="any part of a line's name, such as /inbox or visnyk")
    names = parser.parse_args().names or [""]

    with contextlib.ExitStack() as stack:
        sites = _sites(stack)
        # Only for the URL conf and the admin's registry.
        os.environ.update(sites[0].env, DJANGO_SETTINGS_MODULE="config.settings")
        django.setup()
        runs = [(site, times, run) for run in range(1, RUNS + 1) for site, times in zip(sites, SIZES, strict=True)]
        table = list(zip(*(every_probe(*each) for each in runs), strict=True))
        timed, grew = 0, []
        print(report.HEADER)
        for variants in table:
            if any(name in report.name_of(probe := variants[0]) for name in names):
                with contextlib.suppress(NotOffered):
                    steps = list(zip(runs, variants, strict=True))[: 2 if probe.line.startswith("visnyk") else None]
                    costs = [measure(site, variant, run) for (site, _, run), variant in steps]
                    usual, tenfold = (Cost(*map(min, zip(*costs[n::2], strict=True))) for n in (0, 1))
                    print(report.line(probe, usual, tenfold), flush=True)
                    timed += 1
                    grew += [report.name_of(probe)] if report.grew(probe, usual, tenfold) else []
        missing = report.without_probe(variants[0] for variants in table)
    print(f"\n{timed} timed. {len(grew)} grew more than their job.", *grew, sep="\n  ")
    print(f"{len(missing)} have no probe.", *missing, sep="\n  ")
    sys.exit(bool(grew or missing))


def _sites(stack):
    postgres = Postgres()
    postgres.settings |= {"shared_preload_libraries": "pg_stat_statements", "autovacuum": "off"}
    services = (postgres, Redis(), Mailbox(), Issuer(), WhatsAppStandIn())
    _, redis, mailbox, issuer, whatsapp = map(stack.enter_context, services)
    env = {"REDIS_URL": redis.url, "SECRET_KEY": secrets.token_urlsafe(50), **mailbox.env, **issuer.env}
    env |= {"VISNYK_WEB_PROCESSES": "1", "VISNYK_WORKER_PROCESSES": "1"}
    with Site(DATABASE_URL=postgres.create_database(), **env) as seed:
        seed.env["VISNYK_PUBLIC_URL"] = seed.url
        seed.start("up")
        seed.query("CREATE EXTENSION pg_stat_statements")
        seed.sign_in()
        unsubscribe = stock.store_one_of_each(seed, mailbox, whatsapp)
    env["DJANGO_SUPERUSER_PASSWORD"] = seed.env["DJANGO_SUPERUSER_PASSWORD"]

    sites = []
    for times in SIZES:
        site = stack.enter_context(Site(DATABASE_URL=postgres.create_database(seed.env["DATABASE_URL"]), **env))
        stock.fill(site, times)
        site.java_database = postgres.create_database()
        stock.fill_java_database(site.java_database, times)
        site.start("web")
        site.key, site.unsubscribe, site.issuer, site.whatsapp = seed.key, unsubscribe, issuer, whatsapp
        site.browser = stack.enter_context(site.sign_in())
        site.counter = stack.enter_context(psycopg.connect(site.env["DATABASE_URL"], autocommit=True))
        sites.append(site)
    return sites


main()
