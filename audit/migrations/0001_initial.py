import django.db.models.deletion
from django.db import migrations, models

from audit.models import IdField


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Content",
            fields=[
                ("digest", models.BinaryField(primary_key=True, serialize=False)),
                ("raw", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Erasure",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("digest", IdField(primary_key=True, serialize=False)),
                ("format", IdField(blank=True)),
                ("about", IdField()),
                ("erased_at", models.DateTimeField()),
            ],
            options={"abstract": False},
        ),
        migrations.CreateModel(
            name="Pending",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("entries", models.TextField()),
                ("hashes", models.BinaryField()),
                ("seal", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Alarm",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("subject", IdField()),
                ("cause", models.TextField()),
                ("raised_at", models.DateTimeField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("subject", "cause"), name="alarm_once")],
            },
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("raw", models.BinaryField()),
                ("kind", IdField()),
                ("time", models.DateTimeField()),
                ("actor", IdField()),
                ("subject", IdField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["subject", "id"], name="entry_by_subject"),
                    models.Index(fields=["kind", "id"], name="entry_by_kind"),
                    models.Index(fields=["actor", "kind", "id"], name="entry_by_actor"),
                    models.Index(fields=["time"], name="entry_by_time"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Leaf",
            fields=[
                ("index", models.BigIntegerField(primary_key=True, serialize=False)),
                ("hashes", models.BinaryField()),
                (
                    "entry",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="leaf",
                        to="audit.entry",
                    ),
                ),
            ],
        ),
    ]
