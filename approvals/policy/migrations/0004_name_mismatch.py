from django.db import migrations, models

import audit.models
from audit import guards


class Migration(migrations.Migration):
    dependencies = [
        ("policy", "0003_uk_iban_index"),
    ]

    operations = [
        migrations.CreateModel(
            name="NameMismatch",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", audit.models.IdField(primary_key=True, serialize=False)),
                ("proposal", audit.models.IdField()),
                ("sent_at", models.DateTimeField()),
            ],
            options={
                "abstract": False,
            },
        ),
        guards.watch_authority("policy_namemismatch"),
    ]
