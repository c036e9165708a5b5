from django.db import migrations

from approvals.identity import authority
from audit import guards


class Migration(migrations.Migration):
    dependencies = [("oversight", "0001_initial"), ("identity", "0002_guards")]
    operations = [
        *(authority.watch(f"oversight_{table}") for table in ("hold", "retention", "reader")),
        *(guards.refuse(f"oversight_{table}", "DELETE OR TRUNCATE") for table in ("hold", "reader")),
    ]
