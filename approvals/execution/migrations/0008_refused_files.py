from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("execution", "0007_watch_step")]

    operations = [
        migrations.AddField(model_name="sepafile", name="is_kept_open", field=models.BooleanField(default=False))
    ]
