from django.db import migrations

import audit.models


class Migration(migrations.Migration):
    dependencies = [
        ("notifications", "0001_initial"),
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
                    ("reminder", "Reminder"),
                    ("outcome", "Outcome"),
                    ("token", "Token"),
                ]
            ),
        ),
    ]
