from django.apps import AppConfig


class ConsoleConfig(AppConfig):
    name = "notifications.console"

    def ready(self) -> None:
        from notifications import settling
        from notifications.console import alerts, failure_log, retention, tallies

        settling.observe(tallies.count)
        settling.observe(failure_log.log_failures)
        alerts.declare_settings()
        retention.declare_settings()
