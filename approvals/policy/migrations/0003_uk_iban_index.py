import django.db.models.functions.text
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("policy", "0002_guards"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="payee",
            index=models.Index(
                django.db.models.functions.text.Right("iban", 14),
                condition=models.Q(("iban__startswith", "GB")),
                name="payee_uk_iban",
            ),
        ),
    ]
