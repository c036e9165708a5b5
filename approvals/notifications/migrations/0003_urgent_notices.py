from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("notifications", "0002_token_reminders")]

    operations = [
        migrations.AddField("notice", "urgent", models.BooleanField(default=False)),
        migrations.AddField("cursor", "reviewers", models.TextField(default="")),
        migrations.AddField("watch", "recount", models.BooleanField(default=False)),
        migrations.AddIndex(
            "watch", models.Index(name="watch_to_recount", fields=["due_at"], condition=models.Q(recount=True))
        ),
    ]
