from django.db import migrations, models

from audit.models import IdField


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Absence",
            fields=[
                ("person", IdField(primary_key=True, serialize=False)),
                ("first_day", models.DateField()),
                ("last_day", models.DateField()),
            ],
        ),
        migrations.CreateModel(
            name="Cursor",
            fields=[
                ("id", models.IntegerField(default=1, primary_key=True, serialize=False)),
                ("position", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Outlet",
            fields=[
                ("recipient", IdField(primary_key=True, serialize=False)),
                ("free_at", models.DateTimeField()),
                ("sent_at", models.DateTimeField(null=True)),
                ("failures", models.IntegerField(default=0)),
                ("trouble", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Watch",
            fields=[
                ("proposal", IdField(primary_key=True, serialize=False)),
                ("due_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "recipient",
                        "proposal",
                        "reason",
                        "about",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("recipient", IdField()),
                ("proposal", IdField()),
                (
                    "reason",
                    IdField(
                        choices=[
                            ("escalation", "Escalation"),
                            ("waiting", "Waiting"),
                            ("abstention", "Abstention"),
                            ("reminder", "Reminder"),
                            ("outcome", "Outcome"),
                        ],
                    ),
                ),
                ("about", IdField()),
                ("noted_at", models.DateTimeField()),
                ("done", models.BooleanField(default=False)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("done", False)), fields=["recipient", "noted_at"], name="notice_unsent"
                    )
                ],
            },
        ),
    ]
