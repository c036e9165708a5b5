import django.db.models.deletion
from django.db import migrations, models

import audit.models


class Migration(migrations.Migration):
    dependencies = [
        ("proposals", "0007_invoice_key"),
    ]

    operations = [
        migrations.CreateModel(
            name="SetAside",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "proposal", "queue", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "queue",
                    audit.models.IdField(
                        choices=[
                            ("send", "Sending"),
                            ("follow_up", "Retries and look-ups"),
                            ("record", "Recording outcomes"),
                            ("apply", "Applying changes to the console"),
                            ("fund", "Funding"),
                            ("expire", "Expiry"),
                            ("reassess", "Reassessment"),
                        ]
                    ),
                ),
                ("error", models.TextField()),
                ("failed_at", models.DateTimeField()),
                ("retry_at", models.DateTimeField()),
                (
                    "proposal",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="proposals.proposal",
                    ),
                ),
            ],
        ),
    ]
