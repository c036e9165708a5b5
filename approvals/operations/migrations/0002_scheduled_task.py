from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("operations", "0001_tally")]

    operations = [
        migrations.CreateModel(
            name="ScheduledTask",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "name", "argument", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.TextField()),
                ("argument", models.TextField()),
                ("last_run_at", models.DateTimeField()),
                ("message_id", models.TextField()),
                ("leased_until", models.DateTimeField(null=True)),
            ],
        ),
    ]
