from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("views", "0002_literal_open_statuses")]

    operations = [
        migrations.CreateModel(
            name="FormSubmission",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("received_at", models.DateTimeField(db_index=True)),
                ("answer", models.BinaryField(null=True)),
            ],
        )
    ]
