import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("proposals", "0001_initial"),
    ]

    operations = [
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
                ("executor", models.TextField(blank=True, db_collation="C")),
                ("endpoint", models.TextField(blank=True)),
                ("claim_key", models.TextField(blank=True, db_collation="C")),
                (
                    "step",
                    models.TextField(
                        choices=[
                            ("calling", "Calling"),
                            ("retry", "Retry"),
                            ("ask", "Ask"),
                            ("report", "Report"),
                            ("done", "Done"),
                        ],
                        db_collation="C",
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
                        condition=models.Q(("due_at__isnull", False)),
                        fields=["executor", "due_at"],
                        name="dispatch_due",
                    )
                ],
            },
        ),
    ]
