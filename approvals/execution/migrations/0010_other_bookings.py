from django.db import migrations, models

from audit.models import IdField


class Migration(migrations.Migration):
    dependencies = [("execution", "0009_invoice_keys")]

    operations = [
        migrations.AlterField("booking", "booked_on", models.DateField(db_index=True, null=True)),
        migrations.CreateModel(
            "OtherBooking",
            [
                ("id", IdField(primary_key=True, serialize=False)),
                ("report", models.ForeignKey("execution.bankreport", models.PROTECT, db_index=False)),
                ("account", models.TextField(blank=True)),
                ("booked_on", models.DateField(db_index=True)),
                ("amount", models.BigIntegerField()),
                ("currency", IdField()),
                ("reference", models.TextField(blank=True)),
                ("end_to_end_id", IdField(blank=True, db_index=True)),
            ],
        ),
    ]
