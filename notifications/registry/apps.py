from django.apps import AppConfig


class RegistryConfig(AppConfig):
    name = "notifications.registry"

    def ready(self) -> None:
        from notifications.registry import audit  # noqa: F401
