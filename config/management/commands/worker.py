from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from config.celery import app
from config.roles import RoleCommand


class Command(RoleCommand):
    help = "Send deliveries, in VISNYK_WORKER_PROCESSES Celery processes."

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError("This needs REDIS_URL. To run without Redis, use `visnyk up`.")
        quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        app.start(["--quiet", "worker", "--pool=prefork", f"--concurrency={settings.WORKER_PROCESSES}", *quiet])
