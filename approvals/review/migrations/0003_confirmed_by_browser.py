from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("review", "0002_guards")]

    operations = [migrations.AddField("decision", "confirmed_by_browser", models.BooleanField(default=False))]
