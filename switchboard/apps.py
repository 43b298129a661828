from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class SwitchboardConfig(AppConfig):
    name = "switchboard"
    verbose_name = _("Switchboard")

    def ready(self) -> None:
        from switchboard import contact_email, personal_data, subscriptions  # noqa: F401
