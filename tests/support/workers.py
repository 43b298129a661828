"""Workers that run inside the test's process."""

import threading

import pytest

from core import background
from notifications.dispatch.dispatcher import Dispatcher


class Workers:
    """One dispatcher and the scheduler's jobs. Consumers start only when asked for."""

    def __init__(self):
        self._dispatcher = None

    def start(self):
        self._stop = threading.Event()
        self._dispatcher = Dispatcher()
        self._dispatcher.start()
        self._threads = background.start_jobs(self._stop)

    def consume(self):
        self._threads += background.start_consumers(self._stop)

    def stop(self):
        if self._dispatcher:
            self._stop.set()
            self._dispatcher.stop()
            self._dispatcher = None
            for thread in self._threads:
                thread.join(30)


@pytest.fixture
def stopped_workers(transactional_db, mailbox):
    workers = Workers()
    yield workers
    mailbox.holding = lambda address: False
    workers.stop()


@pytest.fixture
def workers(stopped_workers):
    stopped_workers.start()
    return stopped_workers
