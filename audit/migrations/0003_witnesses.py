import django.db.models.deletion
from django.db import migrations, models

import audit.models


class Migration(migrations.Migration):
    dependencies = [("audit", "0002_guards")]

    operations = [
        migrations.CreateModel(
            name="Witness",
            fields=[
                ("label", audit.models.IdField(primary_key=True, serialize=False)),
                ("size", models.BigIntegerField(default=0)),
                ("cosigned_at", models.DateTimeField(null=True)),
                ("tried_at", models.DateTimeField(null=True)),
                ("problem", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="CosignedCheckpoint",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "witness", "size", "time", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "witness",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, to="audit.witness"),
                ),
                ("size", models.BigIntegerField()),
                ("time", models.DateTimeField()),
                ("note", models.TextField()),
            ],
        ),
    ]
