from django.apps import AppConfig


class LiveSettingsConfig(AppConfig):
    name = "core.live_settings"
    verbose_name = "Live settings"

    def ready(self) -> None:
        from core.live_settings.changes import PUBLISH
        from core.live_settings.meanings import Format, declare

        declare(PUBLISH, Format.BOOLEAN, "Whether changes of settings go to Kafka; true until set.")
