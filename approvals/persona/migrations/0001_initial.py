import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="LastApproved",
            fields=[
                ("agent", models.TextField(db_collation="C", primary_key=True, serialize=False)),
                ("profile", models.TextField(blank=True, db_collation="C")),
            ],
        ),
        migrations.CreateModel(
            name="Profile",
            fields=[
                ("id", models.TextField(db_collation="C", primary_key=True, serialize=False)),
                ("agent", models.TextField(db_collation="C", db_index=True)),
                ("model", models.TextField()),
                ("prompt", models.TextField(blank=True, db_collation="C")),
                ("tools", models.TextField(blank=True, db_collation="C")),
                ("first_seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Qualification",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("profile", models.TextField(db_collation="C", primary_key=True, serialize=False)),
                ("agent", models.TextField(db_collation="C")),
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
                ("agent", models.TextField(db_collation="C", primary_key=True, serialize=False)),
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
                ("key", models.TextField(db_collation="C", primary_key=True, serialize=False)),
                ("request", models.TextField(db_collation="C")),
            ],
        ),
        migrations.CreateModel(
            name="Stop",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", models.TextField(db_collation="C", primary_key=True, serialize=False)),
                ("agent", models.TextField(db_collation="C")),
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
                ("id", models.TextField(db_collation="C", primary_key=True, serialize=False)),
                ("agent", models.TextField(db_collation="C")),
                ("name", models.TextField()),
                ("steps", models.IntegerField(default=0)),
                ("cost", models.BigIntegerField(default=0)),
                ("proposals", models.IntegerField(default=0)),
                ("head", models.TextField(blank=True, db_collation="C")),
                ("profile", models.TextField(blank=True, db_collation="C")),
                (
                    "profiles",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(db_collation="C"), default=list, size=None
                    ),
                ),
                ("began_at", models.DateTimeField()),
                ("active_at", models.DateTimeField()),
            ],
            options={
                "indexes": [models.Index(fields=["agent", "began_at"], name="run_of_agent")],
            },
        ),
    ]
