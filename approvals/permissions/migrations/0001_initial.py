from django.db import migrations, models

from audit import guards
from audit.models import IdField

# The key is the one in `approvals.permissions.queries`.
INDEX = """
CREATE INDEX proposal_rejected ON proposals_proposal ((coalesce(nullif(twin_key, ''), summary)))
WHERE status = 'rejected'
"""


class Migration(migrations.Migration):
    initial = True
    dependencies = [("identity", "0002_guards"), ("proposals", "0009_permission")]

    operations = [
        migrations.CreateModel(
            name="Permission",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", IdField(primary_key=True, serialize=False)),
                ("agent", IdField()),
                ("starts_at", models.DateTimeField()),
                ("ends_at", models.DateTimeField()),
                ("revoked_at", models.DateTimeField(null=True)),
                ("revoked_by", IdField(blank=True)),
            ],
            options={"indexes": [models.Index(fields=["ends_at"], name="permission_by_end")]},
        ),
        guards.watch_authority("permissions_permission"),
        guards.refuse("permissions_permission", "DELETE OR TRUNCATE"),
        migrations.RunSQL(INDEX, "DROP INDEX proposal_rejected"),
    ]
