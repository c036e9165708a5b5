from django.db import migrations

from approvals.identity import authority
from audit import guards


class Migration(migrations.Migration):
    dependencies = [("policy", "0001_initial"), ("identity", "0002_guards")]
    operations = [
        *(authority.watch(f"policy_{name}") for name in ("adoption", "payee", "budget")),
        guards.refuse("policy_adoption"),
    ]
