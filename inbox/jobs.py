from core.background import every
from inbox.live import changes


@every(60)
def forget_inbox_changes() -> None:
    changes.forget_old()
