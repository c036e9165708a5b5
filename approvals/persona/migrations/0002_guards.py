from django.db import migrations

from approvals.identity import authority


class Migration(migrations.Migration):
    dependencies = [("persona", "0001_initial"), ("identity", "0002_guards")]
    operations = [authority.watch(f"persona_{name}") for name in ("qualification", "registerentry", "stop")]
