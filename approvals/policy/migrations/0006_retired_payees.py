from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("policy", "0005_payee_changes")]

    operations = [
        migrations.AlterField(
            "payee",
            "standing",
            models.TextField(choices=[("known", "Known"), ("blocked", "Blocked"), ("retired", "Retired")]),
        )
    ]
