from django.apps import AppConfig

from core.personal_data import erasing


class InboxConfig(AppConfig):
    name = "inbox"

    def ready(self) -> None:
        from inbox import store

        erasing.connect(store.announce_erasure)
