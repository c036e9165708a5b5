"""A payee's earlier payments include those that failed and yet were paid."""

from django.db import migrations

INDEX = "CREATE INDEX inbox_paid ON proposals_proposal (iban, changed_at) WHERE {} AND amount IS NOT NULL"


class Migration(migrations.Migration):
    dependencies = [("views", "0003_form_submission"), ("proposals", "0005_booked_as_paid")]
    operations = [
        migrations.RunSQL(
            ["DROP INDEX inbox_paid", INDEX.format("(status = 'succeeded' OR booked_as_paid IS TRUE)")],
            ["DROP INDEX inbox_paid", INDEX.format("status = 'succeeded'")],
        )
    ]
