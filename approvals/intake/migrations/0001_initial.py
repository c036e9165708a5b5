import django.db.models.deletion
from django.db import migrations, models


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
                ("id", models.TextField(db_collation="C", primary_key=True, serialize=False)),
                ("uploader", models.TextField(db_collation="C")),
                ("name", models.TextField()),
                ("media_type", models.TextField()),
                ("size", models.IntegerField()),
                ("digest", models.TextField(db_collation="C")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("key", models.TextField(db_collation="C", primary_key=True, serialize=False)),
                ("request", models.TextField(db_collation="C")),
                ("number", models.IntegerField()),
                ("fingerprint", models.TextField(db_collation="C")),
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
