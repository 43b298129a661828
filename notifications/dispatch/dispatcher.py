"""Everything that one worker process does: a pump for each provider, and the routers."""

import os
import socket
import threading
from collections.abc import Sequence

from channels import catalog
from channels.catalog import Configured
from core import background, configuration, leases
from core.ids import new_id
from notifications import lanes
from notifications.dispatch.connections import WORKERS
from notifications.dispatch.pump import FINISH_SECONDS, Pump
from notifications.dispatch.router import Router
from notifications.followups import callbacks

CHECK_SECONDS = 0.5


class Dispatcher:
    def __init__(self) -> None:
        self._name = f"{WORKERS}{socket.gethostname()}:{os.getpid()}:{new_id()[-6:]}"
        self._stop = threading.Event()
        self._pumps: dict[Configured, Pump] = {}
        self._routers = [Router(urgent=True), Router(urgent=False)]
        self._threads: list[threading.Thread] = []
        self._supervisor: threading.Thread | None = None

    def start(self) -> None:
        self._threads += [background.start("router", router.run, self._stop) for router in self._routers]
        self._supervisor = background.start("dispatcher", self._supervise, self._stop)

    def wake(self, lane: str) -> None:
        medium = lanes.medium_of(lane)
        pumps = [pump for pump in list(self._pumps.values()) if pump.configured.medium == medium]
        for sleeper in self._routers if medium == lanes.ROUTING else pumps:
            sleeper.wake()

    def stop(self) -> None:
        """Returns once the calls under way have ended and the rest is back in the ledger."""
        self._stop.set()
        for router in self._routers:
            router.wake()
        self._retire(list(self._pumps))
        if self._supervisor:
            self._supervisor.join(FINISH_SECONDS)
        self._retire(list(self._pumps))
        for thread in self._threads:
            thread.join(FINISH_SECONDS + 3)

    def _supervise(self, stop: threading.Event) -> None:
        while True:
            configuration.refresh()
            self._follow_configuration([*catalog.providers().values(), [callbacks.PROVIDER]])
            leases.acquire([self._name], self._name)
            if stop.wait(CHECK_SECONDS):
                break
        leases.release([self._name], self._name)

    def _follow_configuration(self, by_medium: Sequence[Sequence[Configured]]) -> None:
        self._retire([each for each in self._pumps if not any(each in providers for providers in by_medium)])
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        for providers in by_medium:
            pumps = [self._pumps.get(configured) or Pump(configured) for configured in providers]
            for pump in pumps:
                pump.lineup = pumps
                if pump.configured not in self._pumps:
                    self._pumps[pump.configured] = pump
                    self._threads.append(background.start(pump.configured.name, pump.run, self._stop))

    def _retire(self, providers: Sequence[Configured]) -> None:
        for configured in providers:
            if pump := self._pumps.pop(configured, None):
                pump.stop.set()
                pump.wake()
