from django.db import models
from django.utils import timezone


class InboxMessage(models.Model):
    id = models.UUIDField(primary_key=True, editable=False)
    realm = models.TextField()
    owner = models.TextField()
    subject = models.TextField(blank=True)
    body = models.TextField(blank=True)
    read_at = models.DateTimeField(null=True, blank=True)
    archived = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        # Every index slows delivery, so one serves both a page and, without visiting the rows, the unread count.
        indexes = [models.Index(name="inbox_by_owner", fields=["owner", "realm", "archived", "created_at", "read_at"])]

    def __str__(self) -> str:
        return str(self.id)

    @property
    def read(self) -> bool:
        return self.read_at is not None
