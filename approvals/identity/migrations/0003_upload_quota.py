from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("identity", "0002_guards"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="upload_mb_a_day",
            field=models.IntegerField(null=True),
        ),
    ]
