import django.db.models.deletion
from django.db import migrations, models

from audit.models import IdField


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("proposals", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Attachment",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", IdField(primary_key=True, serialize=False)),
                ("uploader", IdField()),
                ("name", models.TextField()),
                ("media_type", models.TextField()),
                ("size", models.IntegerField()),
                ("digest", IdField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("key", IdField(primary_key=True, serialize=False)),
                ("request", IdField()),
                ("number", models.IntegerField()),
                ("fingerprint", IdField()),
                ("summary", models.TextField()),
                (
                    "proposal",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revisions",
                        to="proposals.proposal",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("proposal", "number"), name="revision_once")],
            },
        ),
    ]
