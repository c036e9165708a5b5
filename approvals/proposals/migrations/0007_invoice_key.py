from django.db import migrations, models

import audit.models


class Migration(migrations.Migration):
    dependencies = [("proposals", "0006_uk_iban_index")]

    operations = [
        migrations.AddField(
            model_name="proposal",
            name="invoice_key",
            field=audit.models.IdField(blank=True),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(
                condition=models.Q(("invoice_key", ""), _negated=True),
                fields=["invoice_key", "revised_at"],
                name="proposal_of_invoice",
            ),
        ),
    ]
