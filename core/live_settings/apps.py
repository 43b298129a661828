from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop


class LiveSettingsConfig(AppConfig):
    name = "core.live_settings"
    verbose_name = _("Live settings")

    def ready(self) -> None:
        from core.live_settings.changes import PUBLISH
        from core.live_settings.meanings import Format, declare

        declare(PUBLISH, Format.BOOLEAN, gettext_noop("Whether changes of settings go to Kafka; true until set."))
