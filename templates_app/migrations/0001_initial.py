import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="TemplateVersion",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("name", models.TextField(verbose_name="name")),
                ("channel", models.TextField(verbose_name="channel")),
                ("language", models.TextField(blank=True, verbose_name="language")),
                (
                    "number",
                    models.PositiveIntegerField(
                        help_text="Counts from 1. A version that is not listed has none.",
                        null=True,
                        verbose_name="number",
                    ),
                ),
                ("content", models.JSONField()),
                ("pinned", models.JSONField(default=dict)),
                (
                    "uses",
                    models.JSONField(
                        default=list, help_text="Names under which a save may change its layouts and partials."
                    ),
                ),
                ("digest", models.TextField(db_index=True)),
                ("author", models.TextField(verbose_name="author")),
                ("note", models.TextField(blank=True, verbose_name="note")),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created at")),
            ],
            options={
                "verbose_name": "template version",
                "verbose_name_plural": "template versions",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("name", "channel", "language", "number"), name="one_version_a_number"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Template",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("name", models.TextField(verbose_name="name")),
                ("channel", models.TextField(verbose_name="channel")),
                ("language", models.TextField(blank=True, verbose_name="language")),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created at")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="updated at")),
                (
                    "version",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="current",
                        to="templates_app.templateversion",
                        verbose_name="version",
                    ),
                ),
            ],
            options={
                "verbose_name": "template",
                "verbose_name_plural": "templates",
                "constraints": [
                    models.UniqueConstraint(fields=("name", "channel", "language"), name="one_current_version")
                ],
            },
        ),
    ]
