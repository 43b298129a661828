from django.apps import AppConfig


class LiveSettingsConfig(AppConfig):
    name = "core.live_settings"
    verbose_name = "Live settings"
