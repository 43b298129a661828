import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

import notifications.models

# A half-empty page has room for a claim's new version of each row, so the claim touches no index. Vacuum goes mostly by
# a count and not by a share of the table, or finished rows would lie ever longer in the way of claims as it grows.
LEDGER_STORAGE = "fillfactor = 50, autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 200000"


def tune_ledger(apps, schema_editor):
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute(f"ALTER TABLE notifications_delivery SET ({LEDGER_STORAGE})")


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="NotificationType",
            fields=[
                ("name", models.SlugField(max_length=100, primary_key=True, serialize=False, verbose_name="name")),
                (
                    "description",
                    models.CharField(
                        blank=True,
                        help_text="People see it among their preferences.",
                        max_length=200,
                        verbose_name="description",
                    ),
                ),
                (
                    "channels",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="Used when a request names none. Empty for every channel that can work.",
                        verbose_name="channels",
                    ),
                ),
                (
                    "fallback",
                    models.BooleanField(
                        default=False,
                        help_text="Try the channels in order, moving on when one fails, instead of using them all.",
                        verbose_name="fallback",
                    ),
                ),
                (
                    "fallback_after",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Also move on after this many seconds with no receipt or read.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(31622400),
                        ],
                        verbose_name="fallback after",
                    ),
                ),
                (
                    "priority",
                    models.CharField(
                        choices=[("immediate", "immediate"), ("normal", "normal"), ("bulk", "bulk")],
                        default="normal",
                        max_length=10,
                        verbose_name="priority",
                    ),
                ),
                (
                    "lifetime",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Seconds from when it is due until it expires. Empty for seven days.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(31622400),
                        ],
                        verbose_name="lifetime",
                    ),
                ),
                (
                    "digest_cron",
                    models.CharField(
                        blank=True,
                        help_text="Gather its emails into one digest at these times, such as 0 8 * * *. Empty to send each at once.",
                        max_length=100,
                        verbose_name="digest schedule",
                    ),
                ),
                (
                    "mandatory",
                    models.BooleanField(
                        default=False,
                        help_text="Sent whatever the recipient's preferences say.",
                        verbose_name="mandatory",
                    ),
                ),
                (
                    "exempt",
                    models.BooleanField(
                        default=False, help_text="Neither counted nor held by the rate limit.", verbose_name="exempt"
                    ),
                ),
                (
                    "sensitive",
                    models.BooleanField(
                        default=False,
                        help_text="Its data and text are never shown, and are erased once it has been sent.",
                        verbose_name="sensitive",
                    ),
                ),
            ],
            options={
                "verbose_name": "type",
                "verbose_name_plural": "types",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="PendingReceipt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("provider", models.TextField()),
                ("receipt", models.TextField()),
                ("received_at", models.DateTimeField()),
                ("due_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Poll",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("delivery_id", models.UUIDField(db_index=True)),
                ("provider", models.TextField()),
                ("reference", models.TextField()),
                ("address", models.TextField()),
                ("sent_at", models.DateTimeField()),
                ("due_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="ProviderState",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("down_since", models.DateTimeField(null=True)),
                ("trouble", models.TextField(db_default="")),
                (
                    "hold_until",
                    models.FloatField(db_default=0, help_text="The end of a Retry-After, in seconds since the epoch."),
                ),
                ("booked_until", models.FloatField(db_default=0, help_text="When its rate next allows a message.")),
            ],
        ),
        migrations.CreateModel(
            name="Charge",
            fields=[
                ("delivery_id", models.UUIDField(primary_key=True, serialize=False)),
                ("notification_id", models.UUIDField()),
                ("recipient_key", models.TextField()),
                ("charged_at", models.DateTimeField()),
                ("keep_until", models.DateTimeField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["recipient_key"], name="charge_by_recipient"),
                    models.Index(fields=["keep_until"], name="charge_by_age"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Notification",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField()),
                ("caller", models.TextField()),
                ("template", models.TextField()),
                ("type", models.TextField()),
                ("priority", models.TextField()),
                ("entity", models.TextField(db_default="")),
                ("context", models.JSONField(null=True)),
                ("identity", models.TextField(null=True)),
                ("fingerprint", models.TextField(db_default="")),
                ("shared", models.TextField(db_default="")),
                ("callback_url", models.TextField(db_default="")),
            ],
            options={
                "verbose_name": "notification",
                "verbose_name_plural": "notifications",
                "indexes": [
                    models.Index(fields=["caller", "id"], name="notification_by_caller"),
                    models.Index(fields=["template", "id"], name="notification_by_template"),
                    notifications.models.ContextIndex(
                        condition=models.Q(("context__isnull", False)),
                        fields=["context"],
                        gin_pending_list_limit=512,
                        name="notification_by_context",
                        opclasses=["jsonb_path_ops"],
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("identity__isnull", False)), fields=("identity",), name="accepted_once"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("position", models.IntegerField(help_text="The recipient's place in the request, from 0.")),
                ("channel", models.TextField()),
                ("address", models.TextField()),
                ("realm", models.TextField()),
                ("recipient", models.TextField(help_text="The id as the request gave it.")),
                ("subject", models.TextField(help_text="The id that the directory resolved it to.")),
                ("version_id", models.BigIntegerField(null=True, verbose_name="template version")),
                ("priority", models.TextField()),
                ("sensitive", models.BooleanField()),
                ("watched", models.BooleanField(help_text="A fallback or a callback depends on how it ends.")),
                ("fallback_for", models.UUIDField(null=True)),
                ("step", models.SmallIntegerField(db_default=0, help_text="Its place in a fallback chain, from 1.")),
                ("payload", models.TextField()),
                ("size", models.IntegerField(help_text="Bytes that a worker holds for it.")),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("routing", "routing"),
                            ("queued", "queued"),
                            ("sending", "sending"),
                            ("sent", "sent"),
                            ("delivered", "delivered"),
                            ("failed", "failed"),
                            ("expired", "expired"),
                            ("cancelled", "cancelled"),
                            ("skipped", "skipped"),
                        ]
                    ),
                ),
                ("reason", models.TextField()),
                ("detail", models.TextField()),
                ("lane", models.TextField()),
                ("due_at", models.DateTimeField(null=True)),
                ("expires_at", models.DateTimeField()),
                ("updated_at", models.DateTimeField()),
                ("lease_until", models.DateTimeField(null=True)),
                (
                    "token",
                    models.IntegerField(
                        db_default=0, help_text="Grows with each claim and change. Every write checks it."
                    ),
                ),
                (
                    "strikes",
                    models.SmallIntegerField(db_default=0, help_text="Claims since an outcome was last recorded."),
                ),
                ("retries", models.SmallIntegerField(db_default=0)),
                ("cancelling", models.BooleanField(db_default=False)),
                ("attempts", models.TextField(db_default="")),
                ("provider", models.TextField(db_default="")),
                ("reference", models.TextField(db_default="")),
                (
                    "notification",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="deliveries",
                        to="notifications.notification",
                    ),
                ),
            ],
            options={
                "verbose_name": "delivery",
                "verbose_name_plural": "deliveries",
                "indexes": [
                    models.Index(fields=["notification", "position"], name="delivery_by_notification"),
                    models.Index(
                        condition=models.Q(("due_at__isnull", False)), fields=["lane", "due_at"], name="delivery_due"
                    ),
                    models.Index(
                        condition=models.Q(("due_at__isnull", False), ("size__gte", 0)),
                        fields=["expires_at"],
                        name="delivery_expiring",
                    ),
                    models.Index(
                        condition=models.Q(("recipient__gt", "")), fields=["recipient"], name="delivery_by_recipient"
                    ),
                    models.Index(
                        condition=models.Q(("channel__in", ["email", "diia", "sms", "whatsapp"])),
                        fields=["address"],
                        name="delivery_by_address",
                    ),
                    models.Index(
                        condition=models.Q(("reference__gt", "")), fields=["reference"], name="delivery_by_reference"
                    ),
                    models.Index(
                        condition=models.Q(("reason__gt", "")), fields=["reason", "id"], name="delivery_by_reason"
                    ),
                ],
            },
        ),
        migrations.RunPython(tune_ledger, migrations.RunPython.noop),
    ]
