"""The seals themselves take the console's secret, so `migrate` makes them once every migration has run."""

from django.db import migrations, models

COUNT_OPEN = """
INSERT INTO proposals_total (key, currency, bucket, amount)
SELECT 'open ' || proposer, '', '9999-01-01 00:00+00', count(*) FROM proposals_proposal
WHERE status IN ('proposal', 'changes_requested', 'unfunded', 'authorized') AND proposer <> 'drill'
GROUP BY proposer
"""


class Migration(migrations.Migration):
    dependencies = [("proposals", "0003_literal_status_table")]
    operations = [
        migrations.CreateModel(
            name="TotalSeal",
            fields=[
                ("name", models.TextField(primary_key=True, db_collation="C", serialize=False)),
                ("key", models.TextField(db_collation="C")),
                ("version", models.BigIntegerField()),
                ("nonce", models.TextField()),
                ("tag", models.TextField()),
            ],
        ),
        migrations.RunSQL([COUNT_OPEN], "DELETE FROM proposals_total WHERE starts_with(key, 'open ')"),
    ]
