import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("policy", "0004_name_mismatch")]

    operations = [
        migrations.AddField(model_name="payee", name="changed_at", field=models.DateTimeField(null=True)),
        migrations.AddField(
            model_name="payee",
            name="blocked_names",
            field=django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list),
        ),
    ]
