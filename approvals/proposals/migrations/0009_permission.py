from django.db import migrations, models

from audit.models import IdField


class Migration(migrations.Migration):
    dependencies = [("proposals", "0008_set_aside")]

    operations = [
        migrations.AddField("proposal", "permission", IdField(blank=True)),
        migrations.AddField("proposal", "offered_by", IdField(blank=True)),
        migrations.AddIndex(
            "proposal",
            models.Index(
                condition=models.Q(("permission", ""), _negated=True),
                fields=["permission", "revised_at"],
                name="proposal_covered",
            ),
        ),
    ]
