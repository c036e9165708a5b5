from django.db import migrations

import audit.models

LIST_STORED_PAYMENTS = """
INSERT INTO execution_unkeyedpayment (proposal)
SELECT id FROM proposals_proposal WHERE amount IS NOT NULL AND invoice_key = ''
"""


class Migration(migrations.Migration):
    dependencies = [("execution", "0008_refused_files"), ("proposals", "0007_invoice_key")]

    operations = [
        migrations.AddField(
            model_name="restorecheck",
            name="invoice_key",
            field=audit.models.IdField(blank=True, db_index=True, default=""),
        ),
        migrations.CreateModel(
            name="UnkeyedPayment",
            fields=[("proposal", audit.models.IdField(primary_key=True, serialize=False))],
        ),
        migrations.RunSQL([LIST_STORED_PAYMENTS], migrations.RunSQL.noop),
    ]
