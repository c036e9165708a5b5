from django.db import migrations, models

from audit import guards


class Migration(migrations.Migration):
    dependencies = [("identity", "0003_upload_quota")]

    operations = [
        migrations.CreateModel(
            name="TimeZoneSetting",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", models.IntegerField(primary_key=True, serialize=False)),
                ("name", models.TextField()),
            ],
            options={"verbose_name": "time zone"},
        ),
        guards.watch_authority("identity_timezonesetting"),
    ]
