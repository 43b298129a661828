from django.apps import AppConfig


class ConsoleConfig(AppConfig):
    name = "notifications.console"

    def ready(self) -> None:
        from notifications import settling
        from notifications.console import alerts, retention, tallies

        settling.observe(tallies.count)
        alerts.declare_settings()
        retention.declare_settings()
