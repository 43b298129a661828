import threading

from core.background import consumer
from core.live_settings import listening


@consumer
def hear_setting_changes(stop: threading.Event) -> None:
    for thread in listening.start(stop):
        thread.join()
