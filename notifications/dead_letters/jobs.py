from datetime import timedelta

from django.utils import timezone

from core.background import every
from notifications.dead_letters.models import DeadLetter

KEPT = timedelta(days=30)
BATCH_SIZE = 1000


@every(600)
def forget_old_dead_letters() -> bool:
    old = DeadLetter.objects.filter(created_at__lt=timezone.now() - KEPT)
    deleted, _ = DeadLetter.objects.filter(id__in=old.values("id")[:BATCH_SIZE]).delete()
    return deleted == BATCH_SIZE
