import uuid
from functools import cached_property

import msgspec
from django.db import models

from templates_app.drafts import Draft, Key, Partial


class TemplateVersion(models.Model):
    """Never changed and never deleted, so a queued delivery renders as it would have when it was accepted."""

    id = models.BigIntegerField(primary_key=True)
    name = models.TextField()
    channel = models.TextField()
    language = models.TextField(blank=True)
    number = models.PositiveIntegerField(null=True, help_text="Counts from 1. A version that is not listed has none.")
    content = models.JSONField()
    pinned = models.JSONField(default=dict)
    uses = models.JSONField(default=list, help_text="Names under which a save may change its layouts and partials.")
    digest = models.TextField(db_index=True)
    author = models.TextField()
    note = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["name", "channel", "language", "number"], name="one_version_a_number")
        ]

    def __str__(self) -> str:
        return f"{self.key}, version {self.number}" if self.number else str(self.key)

    @property
    def key(self) -> Key:
        return Key(self.name, self.channel, self.language)

    @cached_property
    def draft(self) -> Draft:
        return msgspec.convert(self.content, Draft)

    @cached_property
    def partials(self) -> dict[str, Partial]:
        return msgspec.convert(self.pinned, dict[str, Partial])


class Template(models.Model):
    """Says which version of a name, channel and language is current. Only the store writes it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    name = models.TextField()
    channel = models.TextField()
    language = models.TextField(blank=True)
    version = models.OneToOneField(TemplateVersion, models.PROTECT, related_name="current")
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "channel", "language"], name="one_current_version")]

    def __str__(self) -> str:
        return str(self.key)

    @property
    def key(self) -> Key:
        return Key(self.name, self.channel, self.language)

    @property
    def draft(self) -> Draft:
        return self.version.draft
