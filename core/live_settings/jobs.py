from core.background import every
from core.live_settings import changes


@every(1)
def activate_scheduled_settings() -> None:
    changes.activate_due()
