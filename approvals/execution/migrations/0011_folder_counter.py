from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("execution", "0010_other_bookings"),
    ]

    operations = [
        migrations.CreateModel(
            name="FolderCounter",
            fields=[
                ("id", models.SmallIntegerField(primary_key=True, serialize=False)),
                ("number", models.BigIntegerField()),
            ],
        ),
    ]
