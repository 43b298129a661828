import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="PastChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200, verbose_name="name")),
                ("entity", models.CharField(blank=True, max_length=100, verbose_name="processing entity")),
                ("category", models.CharField(blank=True, max_length=100, verbose_name="category")),
                (
                    "format",
                    models.CharField(
                        choices=[
                            ("BOOLEAN", "BOOLEAN"),
                            ("STRING", "STRING"),
                            ("NUMBER", "NUMBER"),
                            ("STRING_ARRAY", "STRING_ARRAY"),
                            ("NUMBER_ARRAY", "NUMBER_ARRAY"),
                        ],
                        max_length=16,
                        verbose_name="format",
                    ),
                ),
                ("stored_value", models.TextField()),
                ("secret", models.BooleanField(default=False, verbose_name="secret")),
                ("active_from", models.DateTimeField(default=django.utils.timezone.now, verbose_name="active from")),
                ("changed_by", models.TextField(verbose_name="changed by")),
                (
                    "action",
                    models.CharField(
                        choices=[("CREATED", "CREATED"), ("UPDATED", "UPDATED"), ("DELETED", "DELETED")],
                        max_length=8,
                        verbose_name="action",
                    ),
                ),
                ("published", models.BooleanField(verbose_name="published")),
            ],
            options={
                "verbose_name": "past change",
                "verbose_name_plural": "past changes",
                "indexes": [models.Index(fields=["name", "id"], name="history_of_setting")],
            },
        ),
        migrations.CreateModel(
            name="ScheduledChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200, verbose_name="name")),
                ("entity", models.CharField(blank=True, max_length=100, verbose_name="processing entity")),
                ("category", models.CharField(blank=True, max_length=100, verbose_name="category")),
                (
                    "format",
                    models.CharField(
                        choices=[
                            ("BOOLEAN", "BOOLEAN"),
                            ("STRING", "STRING"),
                            ("NUMBER", "NUMBER"),
                            ("STRING_ARRAY", "STRING_ARRAY"),
                            ("NUMBER_ARRAY", "NUMBER_ARRAY"),
                        ],
                        max_length=16,
                        verbose_name="format",
                    ),
                ),
                ("stored_value", models.TextField()),
                ("secret", models.BooleanField(default=False, verbose_name="secret")),
                ("active_from", models.DateTimeField(default=django.utils.timezone.now, verbose_name="active from")),
                ("changed_by", models.TextField(verbose_name="changed by")),
            ],
            options={
                "verbose_name": "scheduled change",
                "verbose_name_plural": "scheduled changes",
                "constraints": [
                    models.UniqueConstraint(fields=("name", "entity", "active_from"), name="one_change_at_a_time")
                ],
            },
        ),
        migrations.CreateModel(
            name="Setting",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200, verbose_name="name")),
                ("entity", models.CharField(blank=True, max_length=100, verbose_name="processing entity")),
                ("category", models.CharField(blank=True, max_length=100, verbose_name="category")),
                (
                    "format",
                    models.CharField(
                        choices=[
                            ("BOOLEAN", "BOOLEAN"),
                            ("STRING", "STRING"),
                            ("NUMBER", "NUMBER"),
                            ("STRING_ARRAY", "STRING_ARRAY"),
                            ("NUMBER_ARRAY", "NUMBER_ARRAY"),
                        ],
                        max_length=16,
                        verbose_name="format",
                    ),
                ),
                ("stored_value", models.TextField()),
                ("secret", models.BooleanField(default=False, verbose_name="secret")),
                ("active_from", models.DateTimeField(default=django.utils.timezone.now, verbose_name="active from")),
                ("changed_by", models.TextField(verbose_name="changed by")),
            ],
            options={
                "verbose_name": "setting",
                "verbose_name_plural": "settings",
                "constraints": [models.UniqueConstraint(fields=("name", "entity"), name="one_active_value")],
            },
        ),
    ]
