import django.db.models.functions.text
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("proposals", "0005_booked_as_paid"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(
                django.db.models.functions.text.Right("iban", 14),
                condition=models.Q(("iban__startswith", "GB")),
                name="proposal_uk_iban",
            ),
        ),
    ]
