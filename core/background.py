"""Loops that outlive failures: the scheduler's jobs, Kafka consumers and the dispatcher's threads.

An app declares periodic jobs in its `jobs.py` with `@every`, and consumers in its `consumers.py` with `@consumer`.
"""

import functools
import logging
import threading
from collections.abc import Callable
from typing import TypeVar

from django.db import connections
from django.utils.module_loading import autodiscover_modules

from core import configuration, database

logger = logging.getLogger(__name__)

Loop = Callable[[threading.Event], None]
Job = TypeVar("Job", bound=Callable[[], object])

PAUSE_AFTER_FAILURE = 1.0

_jobs: dict[str, Loop] = {}
_consumers: dict[str, Loop] = {}


def every(seconds: float) -> Callable[[Job], Job]:
    """Run a function in the scheduler, again at once while it returns a true value. Two may run it together."""

    def register(job: Job) -> Job:
        _jobs[job.__name__] = functools.partial(_repeat, job, seconds)
        return job

    return register


def consumer(loop: Loop) -> Loop:
    """Run a function in `visnyk consume` until the event that it is given is set."""
    _consumers[loop.__name__] = loop
    return loop


def start_jobs(stop: threading.Event) -> list[threading.Thread]:
    autodiscover_modules("jobs")
    return [start(name, loop, stop) for name, loop in _jobs.items()]


def start_consumers(stop: threading.Event) -> list[threading.Thread]:
    autodiscover_modules("consumers")
    return [start(name, loop, stop) for name, loop in _consumers.items()]


def start(name: str, loop: Loop, stop: threading.Event) -> threading.Thread:
    """Run the loop on a thread until it returns, starting it again whenever it fails."""

    def keep_running() -> None:
        while not stop.is_set():
            try:
                loop(stop)
                break
            except Exception as error:
                recover(name, error)
                stop.wait(PAUSE_AFTER_FAILURE)
        connections.close_all()

    thread = threading.Thread(target=keep_running, name=name, daemon=True)
    thread.start()
    return thread


def recover(name: str, error: Exception) -> None:
    """Log a failure and drop this thread's database connection, so that the next try starts afresh."""
    if isinstance(error, database.UNREACHABLE):
        logger.warning("%s waits for the database: %s", name, str(error).partition("\n")[0])
    else:
        logger.error("%s failed and will try again", name, exc_info=error)
    connections.close_all()


def _repeat(job: Callable[[], object], seconds: float, stop: threading.Event) -> None:
    while not stop.is_set():
        configuration.refresh()
        if not job():
            # Twenty jobs that each kept a connection would take a fifth of those that PostgreSQL allows.
            if seconds >= 2:
                connections.close_all()
            stop.wait(seconds)
