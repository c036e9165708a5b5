from django.db import migrations

import audit.models


class Migration(migrations.Migration):
    dependencies = [
        ("notifications", "0003_urgent_notices"),
    ]

    operations = [
        migrations.AlterField(
            model_name="notice",
            name="reason",
            field=audit.models.IdField(
                choices=[
                    ("escalation", "Escalation"),
                    ("waiting", "Waiting"),
                    ("abstention", "Abstention"),
                    ("note", "Note"),
                    ("reminder", "Reminder"),
                    ("outcome", "Outcome"),
                    ("token", "Token"),
                ]
            ),
        ),
    ]
