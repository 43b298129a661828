from django.db import models

from core import configuration


@configuration.tracked
class ApiKey(models.Model):
    name = models.CharField(
        max_length=100, help_text="Keys that share a name are one caller, so a key can be replaced without a gap."
    )
    hint = models.CharField("begins with", max_length=12, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    scopes = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        verbose_name = "API key"

    def __str__(self) -> str:
        return f"{self.name} ({self.hint}…)"


class Guess(models.Model):
    """A sign-in with a password that has not turned out right."""

    source = models.TextField(db_index=True)
    at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.source
