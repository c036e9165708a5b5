from django.db import migrations

from audit import guards


class Migration(migrations.Migration):
    dependencies = [("execution", "0001_initial"), ("audit", "0002_guards")]
    operations = [guards.refuse("execution_dispatch", "DELETE OR TRUNCATE")]
