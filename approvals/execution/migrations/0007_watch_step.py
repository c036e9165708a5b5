from django.db import migrations

import audit.models


class Migration(migrations.Migration):
    dependencies = [("execution", "0006_bookings")]

    operations = [
        migrations.AlterField(
            model_name="dispatch",
            name="step",
            field=audit.models.IdField(
                choices=[
                    ("calling", "Calling"),
                    ("retry", "Retry"),
                    ("ask", "Ask"),
                    ("report", "Report"),
                    ("watch", "Watch"),
                    ("done", "Done"),
                ],
            ),
        ),
    ]
