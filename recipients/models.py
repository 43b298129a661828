from django.db import models
from django.utils import timezone

from core.vocabulary import Channel, Person, choices

CHANNELS_OF_KIND = {
    "email": (Channel.EMAIL,),
    "phone": (Channel.SMS, Channel.WHATSAPP),
    "rnokpp": (Channel.DIIA,),
    "webhook": (Channel.WEBHOOK,),
}
MAX_ADDRESSES = 20
MAX_DEVICES = 20


class OfPerson(models.Model):
    """Devices and preferences need no entry in the directory, since Keycloak may be the one that lists the person."""

    realm = models.CharField(max_length=64)
    subject = models.CharField("id", max_length=255)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.subject} ({self.realm})"

    @property
    def person(self) -> Person:
        return Person(self.realm, self.subject)


class Recipient(OfPerson):
    """An entry of the built-in directory."""

    language = models.CharField(max_length=16, blank=True)
    time_zone = models.CharField(max_length=64, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["subject", "realm"], name="one_entry_per_person")]


class Address(models.Model):
    """Of several addresses of a kind, the one with the lowest id is preferred."""

    recipient = models.ForeignKey(Recipient, models.CASCADE, related_name="addresses")
    kind = models.CharField(max_length=16, choices=[(kind, kind) for kind in CHANNELS_OF_KIND])
    address = models.CharField(max_length=2000)
    label = models.CharField(max_length=64, blank=True)

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "addresses"
        indexes = [models.Index(fields=["address"], condition=models.Q(kind="rnokpp"), name="person_by_rnokpp")]

    def __str__(self) -> str:
        return self.label or self.kind


class Device(OfPerson):
    """A push address. It has one owner: whoever registered it last."""

    address = models.CharField(max_length=2000, unique=True)
    label = models.CharField(max_length=64, blank=True)
    registered_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        indexes = [models.Index(fields=["subject", "realm"], name="devices_of_person")]


class Preferences(OfPerson):
    document = models.TextField(default="{}")
    """A `recipients.choices.Choices` as JSON. Text, so that a batch decodes equal documents once."""

    class Meta:
        verbose_name_plural = "preferences"
        constraints = [models.UniqueConstraint(fields=["subject", "realm"], name="one_document_per_person")]


class Suppression(models.Model):
    """An address to which nothing is sent, because it is dead or its owner complained."""

    channel = models.CharField(max_length=16, choices=choices(Channel))
    address = models.CharField(max_length=2000)
    reason = models.TextField()
    created_at = models.DateTimeField("since", default=timezone.now, editable=False)

    class Meta:
        verbose_name = "suppressed address"
        verbose_name_plural = "suppressed addresses"
        constraints = [models.UniqueConstraint(fields=["address", "channel"], name="suppressed_once")]

    def __str__(self) -> str:
        return f"{self.channel} address {self.pk}"
