from django.db import models


class DeadLetter(models.Model):
    """A Kafka record that could not be used, or a delivery from one that was never sent."""

    identity = models.TextField(unique=True)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
    topic = models.TextField()
    value = models.BinaryField(null=True)
    sensitive = models.BooleanField(default=False, help_text="Only its metadata is kept, so it cannot be replayed.")
    delivery_id = models.UUIDField(null=True)
    reason = models.TextField()
    replayed_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.identity
