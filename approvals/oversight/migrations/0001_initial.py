import django.contrib.postgres.indexes
import django.contrib.postgres.search
import django.db.models.deletion
from django.db import migrations, models

from audit.models import IdField


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Enclosure",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "digest", "upload", "proposal", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("digest", IdField()),
                ("upload", IdField()),
                ("proposal", IdField()),
            ],
        ),
        migrations.CreateModel(
            name="Hold",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", IdField(primary_key=True, serialize=False)),
                ("covers", IdField()),
                ("reason", models.TextField()),
                ("placed_by", IdField()),
                ("placed_at", models.DateTimeField()),
                ("lifted_at", models.DateTimeField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Progress",
            fields=[
                ("id", models.IntegerField(primary_key=True, serialize=False)),
                ("size", models.BigIntegerField(default=0)),
                ("signed", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Reader",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", IdField(primary_key=True, serialize=False)),
                ("name", models.TextField()),
                ("scope", models.TextField(choices=[("feed", "Feed"), ("witness", "Witness")])),
                ("digest", IdField(unique=True)),
                ("added_at", models.DateTimeField()),
                ("revoked_at", models.DateTimeField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Retention",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", models.IntegerField(primary_key=True, serialize=False)),
                ("days", models.IntegerField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "day", "name", "key", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("day", models.DateField()),
                ("name", IdField()),
                ("key", IdField()),
                ("count", models.DecimalField(decimal_places=0, max_digits=30)),
            ],
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                ("position", models.BigIntegerField(primary_key=True, serialize=False)),
                ("proposal", IdField(unique=True)),
                ("status", IdField()),
                ("amount", models.DecimalField(db_index=True, decimal_places=4, max_digits=20, null=True)),
                ("submitted_at", models.DateTimeField(db_index=True)),
                ("asked_at", models.DateTimeField(null=True)),
                ("terms", django.contrib.postgres.search.SearchVectorField()),
            ],
            options={
                "indexes": [
                    django.contrib.postgres.indexes.GinIndex(fields=["terms"], name="case_by_term"),
                    models.Index(fields=["status", "position"], name="case_by_status"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Visit",
            fields=[
                (
                    "reader",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        serialize=False,
                        to="oversight.reader",
                    ),
                ),
                ("size", models.BigIntegerField()),
                ("at", models.DateTimeField()),
                ("logged_at", models.DateTimeField(null=True)),
            ],
        ),
    ]
