from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("proposals", "0004_total_seals"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="proposal",
            name="proposal_paid_twin",
        ),
        migrations.AddField(
            model_name="proposal",
            name="booked_as_paid",
            field=models.BooleanField(null=True),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(
                condition=models.Q(
                    ("status", "succeeded"), ("self_reported", True), ("booked_as_paid", True), _connector="OR"
                ),
                fields=["twin_key", "revised_at"],
                name="proposal_paid_twin",
            ),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(
                condition=models.Q(
                    ("executor", "console"), ("status__in", ["authorized", "changes_requested", "proposal", "unfunded"])
                ),
                fields=["action"],
                name="proposal_open_change",
            ),
        ),
    ]
