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
            name="Decision",
            fields=[
                ("seal", models.TextField(editable=False)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "proposal", "signature", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("signature", IdField()),
                ("assessment", IdField()),
                ("person", IdField()),
                ("passkey", IdField()),
                ("device_bound", models.BooleanField()),
                (
                    "choice",
                    models.TextField(
                        choices=[
                            ("approve", "Approved"),
                            ("reject", "Rejected"),
                            ("request_changes", "Requested changes"),
                            ("abstain", "Abstained"),
                        ]
                    ),
                ),
                ("comment", IdField(blank=True)),
                ("signed_at", models.DateTimeField()),
                (
                    "proposal",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, to="proposals.proposal"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
    ]
