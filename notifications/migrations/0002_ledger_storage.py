from django.db import migrations

# A half-empty page has room for a claim's new version of each row, so the claim touches no index. Vacuum goes by a
# count and not by a share of the table, or finished rows would lie ever longer in the way of claims as it grows.
SETTINGS = "fillfactor = 50, autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 200000"


def tune(apps, schema_editor):
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute(f"ALTER TABLE notifications_delivery SET ({SETTINGS})")


class Migration(migrations.Migration):
    dependencies = [("notifications", "0001_initial")]
    operations = [migrations.RunPython(tune, migrations.RunPython.noop)]
