import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="CapturedMessage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("delivery_id", models.CharField(max_length=32, verbose_name="delivery id")),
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
                        max_length=20,
                        verbose_name="channel",
                    ),
                ),
                ("address", models.TextField(verbose_name="address")),
                ("sensitive", models.BooleanField(verbose_name="sensitive")),
                ("subject", models.TextField(verbose_name="subject")),
                ("text", models.TextField(verbose_name="text")),
                ("html", models.TextField()),
                ("details", models.JSONField(default=dict, verbose_name="details")),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created at")),
            ],
            options={
                "verbose_name": "captured message",
                "verbose_name_plural": "captured messages",
            },
        ),
        migrations.CreateModel(
            name="ChannelSwitch",
            fields=[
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
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                        verbose_name="channel",
                    ),
                ),
                (
                    "on",
                    models.BooleanField(
                        default=True, help_text="Deliveries on a channel that is off are skipped.", verbose_name="on"
                    ),
                ),
                (
                    "paused",
                    models.BooleanField(
                        default=False,
                        help_text="Deliveries on a paused channel wait until it is resumed.",
                        verbose_name="paused",
                    ),
                ),
            ],
            options={
                "verbose_name": "channel",
                "verbose_name_plural": "channels",
            },
        ),
        migrations.CreateModel(
            name="ProviderSetting",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.SlugField(
                        help_text="Deliveries and the callback URL carry it.",
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^(default|capture)-",
                                "Names that start with default- or capture- are Visnyk's own.",
                                inverse_match=True,
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                ("kind", models.CharField(max_length=30, verbose_name="kind")),
                (
                    "order",
                    models.IntegerField(
                        default=0,
                        help_text="A channel's providers are tried from the lowest number.",
                        verbose_name="order",
                    ),
                ),
                ("encrypted_config", models.TextField(editable=False)),
                (
                    "connections",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Most connections open at once, across all workers. Empty for the default of its kind.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                        verbose_name="connections",
                    ),
                ),
                (
                    "rate",
                    models.FloatField(
                        blank=True,
                        help_text="Most messages a second, across all workers. Empty for no limit.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0.001),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                        verbose_name="rate",
                    ),
                ),
                ("updated_at", models.DateTimeField(auto_now=True)),
            ],
            options={
                "verbose_name": "provider",
                "verbose_name_plural": "providers",
                "ordering": ["order", "name"],
            },
        ),
        migrations.CreateModel(
            name="DiiaTemplate",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("host", models.TextField()),
                ("checksum", models.CharField(max_length=64)),
                ("template_id", models.TextField()),
                ("registered_at", models.DateTimeField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("host", "checksum"), name="one_diia_template_per_wording")
                ],
            },
        ),
    ]
