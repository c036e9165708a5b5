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
            name="BankReport",
            fields=[
                ("id", IdField(primary_key=True, serialize=False)),
                ("name", models.TextField()),
                ("uploaded_by", IdField()),
                ("uploaded_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Doubt",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("proposal", IdField(primary_key=True, serialize=False)),
                ("executor", IdField(blank=True)),
                ("is_open", models.BooleanField(db_index=True)),
                ("was_sent", models.BooleanField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="SepaFile",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", IdField(primary_key=True, serialize=False)),
                ("digest", IdField()),
                ("count", models.IntegerField()),
                ("total", models.BigIntegerField()),
                ("made_by", IdField()),
                ("made_at", models.DateTimeField(db_index=True)),
                ("downloads", models.IntegerField(default=1)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="BankLine",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "report", "number", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("number", models.IntegerField()),
                ("key", IdField()),
                ("about", IdField(blank=True, db_index=True)),
                ("names", models.TextField()),
                ("says", models.TextField()),
                ("amount", models.TextField()),
                ("detail", models.TextField()),
                (
                    "result",
                    models.TextField(
                        choices=[
                            ("unmatched", "Did not match"),
                            ("known", "Known already"),
                            ("noted", "Not yet paid"),
                            ("settled", "Settled"),
                            ("attention", "Needs attention"),
                        ]
                    ),
                ),
                ("why", models.TextField()),
                (
                    "report",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, to="execution.bankreport"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Dispatch",
            fields=[
                ("seal", models.TextField(editable=False)),
                (
                    "proposal",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        serialize=False,
                        to="proposals.proposal",
                    ),
                ),
                ("executor", IdField(blank=True)),
                ("endpoint", models.TextField(blank=True)),
                ("file", IdField(blank=True)),
                ("claim_key", IdField(blank=True)),
                (
                    "step",
                    IdField(
                        choices=[
                            ("calling", "Calling"),
                            ("retry", "Retry"),
                            ("ask", "Ask"),
                            ("report", "Report"),
                            ("done", "Done"),
                        ],
                    ),
                ),
                ("due_at", models.DateTimeField(null=True)),
                ("turn", models.IntegerField(default=0)),
                ("attempts", models.IntegerField(default=0)),
                ("received", models.BooleanField(default=False)),
                ("began_at", models.DateTimeField()),
                ("recognised_until", models.DateTimeField(null=True)),
                ("not_after", models.DateTimeField()),
                ("news", models.TextField(blank=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("file", ""), _negated=True), fields=["file"], name="dispatch_in_file"
                    ),
                    models.Index(
                        condition=models.Q(("due_at__isnull", False)),
                        fields=["executor", "due_at"],
                        name="dispatch_due",
                    ),
                ],
            },
        ),
    ]
