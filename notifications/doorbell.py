"""Telling a worker that a lane has work. A ring that is lost only delays it: workers also look on their own."""

import functools
import logging
import os
import queue
import threading
import time
from collections.abc import Iterable

from celery import current_app
from django.conf import settings
from django.db import transaction

logger = logging.getLogger(__name__)

TASK = "visnyk.wake_lane"

# A woken worker keeps looking for several seconds, so ringing more often would tell it nothing.
QUIET_SECONDS = 1.0


class _Bell:
    """Rings from a thread of its own, so that no request waits for Redis."""

    def __init__(self) -> None:
        self._process = 0
        self._lock = threading.Lock()

    def ring(self, lane: str) -> None:
        with self._lock:
            if self._process != os.getpid():
                self._start()
            if self._rung_at.get(lane, 0) < time.monotonic() - QUIET_SECONDS and self._waiting.qsize() < 100:
                self._rung_at[lane] = time.monotonic()
                self._waiting.put(lane)

    def _start(self) -> None:
        self._process = os.getpid()
        self._rung_at: dict[str, float] = {}
        self._waiting: queue.SimpleQueue[str] = queue.SimpleQueue()
        threading.Thread(target=self._publish, name="doorbell", daemon=True).start()

    def _publish(self) -> None:
        working = True
        while lane := self._waiting.get():
            try:
                current_app.send_task(TASK, [lane], expires=5, retry=False, ignore_result=True)
                working = True
            except Exception as error:
                if working:
                    logger.warning("Redis is away, so workers find their work by polling: %s", error)
                working = False


_bell = _Bell()


def ring(lanes: Iterable[str]) -> None:
    if settings.REDIS_URL:
        for lane in lanes:
            _bell.ring(lane)


def ring_on_commit(lanes: Iterable[str]) -> None:
    transaction.on_commit(functools.partial(ring, set(lanes)))
