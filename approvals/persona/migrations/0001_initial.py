import django.contrib.postgres.fields
from django.db import migrations, models

from audit.models import IdField


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="LastApproved",
            fields=[
                ("agent", IdField(primary_key=True, serialize=False)),
                ("profile", IdField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Profile",
            fields=[
                ("id", IdField(primary_key=True, serialize=False)),
                ("agent", IdField(db_index=True)),
                ("model", models.TextField()),
                ("prompt", IdField(blank=True)),
                ("tools", IdField(blank=True)),
                ("first_seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Qualification",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("profile", IdField(primary_key=True, serialize=False)),
                ("agent", IdField()),
                ("basis", models.TextField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="RegisterEntry",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("agent", IdField(primary_key=True, serialize=False)),
                ("evaluated_for", models.TextField()),
                ("autonomy", models.TextField()),
                ("never", models.TextField()),
                ("review_by", models.DateField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="StepKey",
            fields=[
                ("key", IdField(primary_key=True, serialize=False)),
                ("request", IdField()),
            ],
        ),
        migrations.CreateModel(
            name="Stop",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", IdField(primary_key=True, serialize=False)),
                ("agent", IdField()),
                (
                    "measure",
                    models.TextField(
                        choices=[
                            ("steps", "Steps"),
                            ("cost", "Cost"),
                            ("proposals", "Proposals"),
                            ("seconds", "Seconds"),
                        ]
                    ),
                ),
                ("span", models.TextField(choices=[("run", "in a run"), ("day", "in 24 hours")])),
                ("limit", models.BigIntegerField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", IdField(primary_key=True, serialize=False)),
                ("agent", IdField()),
                ("name", models.TextField()),
                ("steps", models.IntegerField(default=0)),
                ("cost", models.BigIntegerField(default=0)),
                ("proposals", models.IntegerField(default=0)),
                ("head", IdField(blank=True)),
                ("profile", IdField(blank=True)),
                (
                    "profiles",
                    django.contrib.postgres.fields.ArrayField(base_field=IdField(), default=list, size=None),
                ),
                ("began_at", models.DateTimeField()),
                ("active_at", models.DateTimeField()),
            ],
            options={
                "indexes": [models.Index(fields=["agent", "began_at"], name="run_of_agent")],
            },
        ),
    ]
