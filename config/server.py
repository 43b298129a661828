"""The web server. `python -m config.server` runs it for `visnyk up`."""

import socket
import threading
from importlib import import_module

from celery.platforms import set_pdeathsig
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.handlers.wsgi import WSGIHandler
from django.core.wsgi import get_wsgi_application
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

THREADS = 4


def address() -> tuple[str, int]:
    host, _, port = settings.BIND.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ImproperlyConfigured("VISNYK_BIND must be host:port, such as 127.0.0.1:8000.")
    return host.strip("[]"), int(port)


def free_address() -> tuple[str, int]:
    """Granian would share the port with another server in silence, and each would get some of the requests."""
    host, port = address()
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return probe.getsockname()[0], port
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot listen on {settings.BIND}: {error.strerror}. Set VISNYK_BIND.") from None


def serve() -> None:
    host, port = free_address()
    server = Granian(
        "config.wsgi:application",
        host,
        port,
        interface=Interfaces.WSGI,
        workers=settings.WEB_PROCESSES,
        blocking_threads=THREADS,
        backpressure=2048,
        backlog=2048,
        respawn_failed_workers=True,
        workers_kill_timeout=5,
        log_level=LogLevels.warning,
    )
    server.serve(target_loader=_load, wrap_loader=False)


def _load() -> WSGIHandler:
    # A process left behind by a killed parent would keep the port.
    set_pdeathsig("SIGKILL")
    application = get_wsgi_application()
    import_module("core.live_settings.listening").start(threading.Event())
    return application


if __name__ == "__main__":
    serve()
