from django.db import migrations

from audit import guards


class Migration(migrations.Migration):
    dependencies = [("intake", "0001_initial"), ("audit", "0002_guards")]
    operations = [guards.refuse("intake_revision", "DELETE OR TRUNCATE")]
