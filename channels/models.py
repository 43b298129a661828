import json
from collections.abc import Mapping
from typing import Any

from cryptography.fernet import InvalidToken
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models

from core import configuration, secrets
from core.vocabulary import Channel, choices

UNRESERVED = RegexValidator(
    r"^(default|capture)-", "Names that start with default- or capture- are Visnyk's own.", inverse_match=True
)


@configuration.tracked
class ProviderSetting(models.Model):
    name = models.SlugField(unique=True, validators=[UNRESERVED], help_text="Deliveries and the callback URL carry it.")
    kind = models.CharField(max_length=30)
    order = models.IntegerField(default=0, help_text="A channel's providers are tried from the lowest number.")
    encrypted_config = models.TextField(editable=False)
    connections = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(1000)],
        help_text="Most connections open at once, across all workers. Empty for the default of its kind.",
    )
    rate = models.FloatField(
        null=True,
        blank=True,
        validators=[MinValueValidator(0.001), MaxValueValidator(1_000_000)],
        help_text="Most messages a second, across all workers. Empty for no limit.",
    )
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        verbose_name = "provider"
        ordering = ["order", "name"]

    def __str__(self) -> str:
        return self.name

    @property
    def config(self) -> Mapping[str, Any] | None:
        """None when it was encrypted with a SECRET_KEY that is no longer known."""
        try:
            return dict(json.loads(secrets.decrypt(self.encrypted_config)))
        except InvalidToken:
            return None

    @config.setter
    def config(self, config: Mapping[str, Any] | None) -> None:
        self.encrypted_config = secrets.encrypt(json.dumps(config))


@configuration.tracked
class ChannelSwitch(models.Model):
    """A channel with no row is on and not paused."""

    channel = models.CharField(primary_key=True, max_length=20, choices=choices(Channel))
    on = models.BooleanField(default=True, help_text="Deliveries on a channel that is off are skipped.")
    paused = models.BooleanField(default=False, help_text="Deliveries on a paused channel wait until it is resumed.")

    class Meta:
        verbose_name = "channel"

    def __str__(self) -> str:
        return self.channel


class DiiaTemplate(models.Model):
    """The id that one Diia host gave to one wording."""

    host = models.TextField()
    checksum = models.CharField(max_length=64)
    template_id = models.TextField()
    registered_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["host", "checksum"], name="one_diia_template_per_wording")]

    def __str__(self) -> str:
        return self.template_id


class CapturedMessage(models.Model):
    """What a demo would have sent."""

    delivery_id = models.CharField(max_length=32)
    channel = models.CharField(max_length=20, choices=choices(Channel))
    address = models.TextField()
    sensitive = models.BooleanField()
    subject = models.TextField()
    text = models.TextField()
    html = models.TextField()
    details = models.JSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.channel} to {self.address}"
