"""Celery hosts the dispatchers, one in each worker process, and carries the doorbell to them."""

import threading
from typing import Any

from celery import Celery, signals
from django.conf import settings

from config import roles
from core.live_settings import listening
from notifications import doorbell
from notifications.dispatch.dispatcher import Dispatcher

app = Celery("visnyk", broker=settings.REDIS_URL or None)
app.conf.update(
    task_default_queue="visnyk",
    task_ignore_result=True,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    broker_channel_error_retry=True,
    broker_transport_options={"socket_timeout": 5, "socket_connect_timeout": 2, "socket_keepalive": True},
    worker_enable_remote_control=False,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    worker_proc_alive_timeout=60,
)
app.set_default()

_dispatchers: list[Dispatcher] = []


def _wake_lane(lane: str) -> None:
    for dispatcher in _dispatchers:
        dispatcher.wake(lane)


def _start_dispatcher(**_: Any) -> None:
    # After the fork, so that no thread, connection or Kafka client is inherited.
    _dispatchers.append(Dispatcher())
    _dispatchers[-1].start()
    listening.start(threading.Event())
    roles.quieten_collector()


def _stop_dispatcher(**_: Any) -> None:
    while _dispatchers:
        _dispatchers.pop().stop()


def _keep_our_logging(**_: Any) -> None:
    """Celery leaves logging alone when this signal has a receiver."""


app.task(name=doorbell.TASK)(_wake_lane)
signals.worker_process_init.connect(_start_dispatcher)
signals.worker_process_shutdown.connect(_stop_dispatcher)
signals.setup_logging.connect(_keep_our_logging)
