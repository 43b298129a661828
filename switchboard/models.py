from datetime import datetime
from typing import Any

import msgspec
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models, transaction
from django.db.models import Q
from django.db.models.signals import post_delete, pre_delete
from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core import configuration, database
from core.ids import new_id
from core.vocabulary import Channel
from notifications.intake import topics as intake_topics
from recipients import directory
from recipients.addresses import normalise, normalise_time_zone
from switchboard import schedules, topics
from switchboard.digests import default_template
from switchboard.matching.rules import Rule, Trigger, in_index_order
from templates_app import catalog

MOST_SUBSCRIPTIONS = 200

_NAME = RegexValidator(r"^\w[\w.:@+-]*\Z", _("Use letters, digits and . : @ + - _, and start with a letter or digit."))
_TOPIC = RegexValidator(r"^(?!\.\.?\Z)[A-Za-z0-9._-]+\Z", _("A topic's name has ASCII letters, digits and . - _ only."))


def default_realm() -> str:
    return str(settings.DEFAULT_REALM)


@configuration.tracked
class Subscription(models.Model):
    """A Kafka topic whose records are activities."""

    topic = models.CharField(_("topic"), max_length=200, unique=True, validators=[_TOPIC])
    service = models.CharField(
        _("service"), max_length=200, blank=True, help_text=_("What a trigger on the service sees for this topic.")
    )
    since = models.DateTimeField(_("since"), default=timezone.now, editable=False)

    class Meta:
        verbose_name = _("subscription")
        verbose_name_plural = _("subscriptions")

    def __str__(self) -> str:
        return self.topic

    def clean(self) -> None:
        if self.topic and topics.would_loop(self.topic):
            raise ValidationError({"topic": _("Visnyk writes to this topic, so reading it could start a loop.")})
        if self.topic in intake_topics.ALL:
            raise ValidationError({"topic": _("This topic carries one-time codes, which must not become activities.")})
        if not self.pk and Subscription.objects.count() >= MOST_SUBSCRIPTIONS:
            raise ValidationError({"topic": _("There can be at most %d subscriptions.") % MOST_SUBSCRIPTIONS})


class Owned(models.Model):
    owner = models.CharField(
        _("owner"),
        max_length=1000,
        blank=True,
        help_text=_("The caller that may change it, and whose activities alone it gets. Empty for the operators."),
    )

    class Meta:
        abstract = True


class NotificationGroup(Owned):
    """Who is told of matches, and how often."""

    class Style(models.TextChoices):
        DETAILED = "detailed", _("Detailed: lists the activities")
        OVERVIEW = "overview", _("Overview: counts them by trigger group")

    name = models.CharField(_("name"), max_length=200, unique=True, validators=[_NAME])
    recipient = models.CharField(_("recipient"), max_length=255, blank=True, help_text=_("The recipient's id."))
    realm = models.CharField(_("realm"), max_length=64, default=default_realm)
    address = models.CharField(
        _("address"),
        max_length=254,
        blank=True,
        help_text=_("The label of one of the recipient's addresses, or an email address. Empty for the usual ones."),
    )
    receiver_tag = models.CharField(
        _("receiver tag"),
        max_length=200,
        blank=True,
        help_text=_("Empty for Visnyk to send. Another service's tag makes a record on OutNewNotification instead."),
    )
    template = models.CharField(_("template"), max_length=120, default=default_template.NAME)
    channels = models.JSONField(_("channels"), default=list, blank=True)
    consolidated = models.BooleanField(
        _("consolidated"), default=False, help_text=_("Gather matches into digests instead of sending each at once.")
    )
    every = models.PositiveIntegerField(
        _("every"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(1_000_000)],
        help_text=_("Send a digest whenever this many activities wait."),
    )
    cron = models.CharField(
        _("schedule"), max_length=100, blank=True, help_text=_("daily, weekly, monthly, or cron such as 30 18 * * FRI.")
    )
    time_zone = models.CharField(_("time zone"), max_length=64, blank=True, help_text=_("Empty for the system's."))
    style = models.CharField(_("style"), max_length=10, choices=Style, default=Style.DETAILED.value)
    send_if_empty = models.BooleanField(_("send if empty"), default=False)
    paused = models.BooleanField(_("paused"), default=False, help_text=_("Matches wait until it is resumed."))

    subject = models.TextField(null=True, editable=False)  # noqa: DJ001
    """Who the recipient is, for export and erasure. None until a remote directory has said."""
    check_at = models.DateTimeField(null=True, editable=False)
    """When the scheduler next looks at the group."""
    next_digest_at = models.DateTimeField(_("next digest"), null=True, editable=False)
    last_sent_at = models.DateTimeField(_("last sent"), null=True, editable=False)
    last_notification = models.UUIDField(_("last notification"), null=True, editable=False)
    trouble = models.TextField(_("trouble"), default="", editable=False)

    class Meta:
        verbose_name = _("notification group")
        verbose_name_plural = _("notification groups")
        indexes = [
            models.Index(fields=["check_at"], condition=Q(check_at__isnull=False), name="group_to_check"),
            models.Index(fields=["subject"], name="group_by_person"),
        ]

    def __str__(self) -> str:
        return self.name

    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        """For an edit. What the scheduler has recorded since the row was read is kept."""
        now = timezone.now()
        stored = NotificationGroup.objects.select_for_update().filter(pk=self.pk).first()
        if stored:
            self.last_sent_at, self.last_notification = stored.last_sent_at, stored.last_notification
        if stored and (stored.cron, stored.time_zone) == (self.cron, self.time_zone):
            self.next_digest_at = stored.next_digest_at
        else:
            self.next_digest_at = self.digest_time_after(now)
        self.subject = None if directory.is_remote() and self.recipient else self.recipient
        self.check_at, self.trouble = None if self.paused else now, ""
        super().save(*args, **kwargs)

    def clean(self) -> None:
        self.realm = self.realm.lower()
        faults = self._rhythm_faults() | self._receiver_faults()
        try:
            self.time_zone = self.time_zone and normalise_time_zone(self.time_zone)
        except ValueError as error:
            faults["time_zone"] = str(error)
        if faults:
            raise ValidationError(faults)

    @property
    def is_sent_by_visnyk(self) -> bool:
        return self.receiver_tag in ("", topics.EMAIL_TAG)

    @property
    def label(self) -> str:
        return "" if "@" in self.address else self.address

    @property
    def digest_size(self) -> int | None:
        """How many waiting matches make something to send, whatever the time."""
        return self.every if self.consolidated else 1

    def digest_time_after(self, moment: datetime) -> datetime | None:
        return schedules.next_after(self.cron, self.time_zone, moment) if self.cron else None

    def _rhythm_faults(self) -> dict[str, Any]:
        faults: dict[str, Any] = {}
        if self.consolidated != bool(self.every or self.cron):
            faults["consolidated"] = _("A consolidated group needs every, cron or both, and no other group has them.")
        if self.send_if_empty and not self.cron:
            faults["send_if_empty"] = _("Only a group with a schedule can send an empty digest.")
        try:
            schedules.next_after(self.cron or schedules.DAILY, "", timezone.now())
        except ValueError as error:
            faults["cron"] = str(error)
        return faults

    def _receiver_faults(self) -> dict[str, Any]:
        faults: dict[str, Any] = {}
        if not self.is_sent_by_visnyk:
            return faults
        if self.address and not self.label:
            try:
                self.address = normalise(Channel.EMAIL, self.address)
            except ValueError as error:
                faults["address"] = str(error)
        elif not self.recipient:
            faults["recipient"] = _("Name a recipient, or give an email address or another service's receiver tag.")
        if self.template != default_template.NAME and not catalog.family(self.template):
            faults["template"] = _("There is no template with this name.")
        return faults


class TriggerGroup(Owned):
    """Triggers that must all pass for an activity to be a match."""

    name = models.CharField(_("name"), max_length=200, unique=True, validators=[_NAME])
    triggers = models.JSONField(_("triggers"))
    notification_group = models.ForeignKey(
        NotificationGroup,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="trigger_groups",
        verbose_name=_("notification group"),
    )
    receiver_tag = models.CharField(
        _("receiver tag"), max_length=200, blank=True, help_text=_("A header of its records on OutTriggerGroupPassed.")
    )
    additional_data = models.JSONField(
        _("additional data"), null=True, blank=True, help_text=_("Any JSON, passed on with each match.")
    )
    rule = models.TextField(editable=False)
    """All of the above as the index holds it."""

    class Meta:
        verbose_name = _("trigger group")
        verbose_name_plural = _("trigger groups")

    def __str__(self) -> str:
        return self.name

    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        TriggerGroupChange.record(self.name)
        self.rule = self.encoded_rule()
        super().save(*args, **kwargs)

    def clean(self) -> None:
        # Its owner could change the address, and so read activities that are not its own.
        if self.notification_group and self.notification_group.owner not in ("", self.owner):
            fault = _("This group belongs to %s. Use another, or replace it first to take it over.")
            raise ValidationError({"notification_group": fault % self.notification_group.owner})

    def encoded_rule(self) -> str:
        tag = self.receiver_tag or (topics.MANAGER_TAG if self.notification_group_id else "")
        data = msgspec.Raw(msgspec.json.encode(self.additional_data))
        triggers = in_index_order(list(map(Trigger.of, self.triggers)))
        rule = Rule(self.name, self.owner, self.notification_group_id, tag, data, triggers)
        return msgspec.json.encode(rule).decode()


class TriggerGroupChange(models.Model):
    """The log from which each process learns which trigger groups to read again."""

    name = models.TextField()
    token = models.TextField(default=new_id)
    """Tells this change from one that had the same id before the database was restored."""
    made_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name

    @classmethod
    def record(cls, name: str) -> None:
        # Writers take turns, so changes commit in the order of their ids and no reader can pass one over.
        database.lock("trigger groups")
        cls.objects.create(name=name)


class SeenActivity(models.Model):
    """An activity that matched, kept so that it does not count again."""

    identity = models.TextField()
    fingerprint = models.TextField()
    """Of the request, when the identity is an idempotency key."""
    seen_at = models.DateTimeField(db_index=True)

    class Meta:
        default_permissions = ()
        # As a primary key, text would get a second index for LIKE, which every insert would pay for.
        constraints = [models.UniqueConstraint(fields=["identity"], name="activity_counted_once")]

    def __str__(self) -> str:
        return self.identity


class Match(models.Model):
    """An activity that waits for its notification group. The transaction that sends it removes it."""

    # The constraint would cost a look-up and a lock for every row. Noticing an arrival removes any orphan.
    group = models.ForeignKey(
        NotificationGroup, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="matches"
    )
    trigger_group = models.TextField()
    activity = models.TextField()
    """JSON, as a template gets it."""
    size = models.IntegerField()

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["group", "id"], name="match_in_order")]

    def __str__(self) -> str:
        return f"{self.trigger_group} {self.pk}"


class Arrival(models.Model):
    """Tells the scheduler which groups got matches, so that intake never has to lock a group."""

    group_ids = models.JSONField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.pk)


@receiver(pre_delete, sender=TriggerGroup)
def _record_deletion(instance: TriggerGroup, **_: Any) -> None:
    TriggerGroupChange.record(instance.name)


@receiver(post_delete, sender=NotificationGroup)
def _drop_matches(instance: NotificationGroup, **_: Any) -> None:
    Match.objects.filter(group_id=instance.pk).delete()
