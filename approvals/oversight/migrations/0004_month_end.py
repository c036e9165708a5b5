from django.db import migrations, models

from audit.models import IdField

_DAYS = ("decided_on", "paid_on", "returned_on")


class Migration(migrations.Migration):
    dependencies = [("oversight", "0003_model_names")]

    operations = [
        migrations.AddField("indexprogress", "basis", models.TextField(default="")),
        migrations.AddField("indexprogress", "furthest", models.BigIntegerField(default=0)),
        # The worker reads the log again, and so fills the new columns.
        migrations.RunSQL(
            "TRUNCATE oversight_case, oversight_tally; UPDATE oversight_progress SET furthest = size, size = 0",
            migrations.RunSQL.noop,
        ),
        migrations.AddField("searchentry", "currency", IdField(blank=True, default="")),
        migrations.AddField("searchentry", "debited", models.BigIntegerField(default=0)),
        migrations.AddField("searchentry", "returned", models.BigIntegerField(default=0)),
        *(migrations.AddField("searchentry", day, models.DateField(null=True)) for day in _DAYS),
        *(
            migrations.AddIndex(
                "searchentry",
                models.Index(
                    fields=[day, "position"], name=f"case_by_{day}", condition=models.Q((f"{day}__isnull", False))
                ),
            )
            for day in _DAYS
        ),
    ]
