import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Device",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("realm", models.CharField(max_length=64, verbose_name="realm")),
                ("subject", models.CharField(max_length=255, verbose_name="id")),
                ("address", models.CharField(max_length=2000, unique=True, verbose_name="address")),
                ("label", models.CharField(blank=True, max_length=64, verbose_name="label")),
                (
                    "registered_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="registered at"
                    ),
                ),
            ],
            options={
                "verbose_name": "device",
                "verbose_name_plural": "devices",
                "indexes": [models.Index(fields=["subject", "realm"], name="devices_of_person")],
            },
        ),
        migrations.CreateModel(
            name="Preferences",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("realm", models.CharField(max_length=64, verbose_name="realm")),
                ("subject", models.CharField(max_length=255, verbose_name="id")),
                ("document", models.TextField(default="{}", verbose_name="document")),
            ],
            options={
                "verbose_name": "preferences",
                "verbose_name_plural": "preferences",
                "constraints": [models.UniqueConstraint(fields=("subject", "realm"), name="one_document_per_person")],
            },
        ),
        migrations.CreateModel(
            name="Recipient",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("realm", models.CharField(max_length=64, verbose_name="realm")),
                ("subject", models.CharField(max_length=255, verbose_name="id")),
                ("language", models.CharField(blank=True, max_length=16, verbose_name="language")),
                ("time_zone", models.CharField(blank=True, max_length=64, verbose_name="time zone")),
            ],
            options={
                "verbose_name": "recipient",
                "verbose_name_plural": "recipients",
                "constraints": [models.UniqueConstraint(fields=("subject", "realm"), name="one_entry_per_person")],
            },
        ),
        migrations.CreateModel(
            name="Suppression",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "channel",
                    models.CharField(
                        choices=[
                            ("email", "email"),
                            ("diia", "diia"),
                            ("inbox", "inbox"),
                            ("sms", "sms"),
                            ("whatsapp", "whatsapp"),
                            ("push", "push"),
                            ("webhook", "webhook"),
                        ],
                        max_length=16,
                        verbose_name="channel",
                    ),
                ),
                ("address", models.CharField(max_length=2000, verbose_name="address")),
                ("reason", models.TextField(verbose_name="reason")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="since"),
                ),
            ],
            options={
                "verbose_name": "suppressed address",
                "verbose_name_plural": "suppressed addresses",
                "constraints": [models.UniqueConstraint(fields=("address", "channel"), name="suppressed_once")],
            },
        ),
        migrations.CreateModel(
            name="Address",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("email", "email"), ("phone", "phone"), ("rnokpp", "rnokpp"), ("webhook", "webhook")],
                        max_length=16,
                        verbose_name="kind",
                    ),
                ),
                ("address", models.CharField(max_length=2000, verbose_name="address")),
                ("label", models.CharField(blank=True, max_length=64, verbose_name="label")),
                (
                    "recipient",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="addresses",
                        to="recipients.recipient",
                        verbose_name="recipient",
                    ),
                ),
            ],
            options={
                "verbose_name": "address",
                "verbose_name_plural": "addresses",
                "ordering": ["id"],
                "indexes": [models.Index(fields=["address"], name="person_by_address")],
            },
        ),
    ]
