from django.db import migrations, models

from audit.models import IdField


class Migration(migrations.Migration):
    dependencies = [("execution", "0003_broker")]

    operations = [
        migrations.AddField("doubt", "payment", models.TextField(blank=True, default="")),
        migrations.AddField("doubt", "twin_key", IdField(blank=True, db_index=True, default="")),
    ]
