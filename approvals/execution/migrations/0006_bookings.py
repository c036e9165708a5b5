import django.contrib.postgres.fields
from django.db import migrations, models

import audit.models


class Migration(migrations.Migration):
    dependencies = [
        ("execution", "0005_restore_check"),
        ("proposals", "0005_booked_as_paid"),
    ]

    operations = [
        migrations.CreateModel(
            name="BankStatus",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", audit.models.IdField(primary_key=True, serialize=False)),
                ("file", audit.models.IdField(db_index=True)),
                ("about", audit.models.IdField(db_index=True)),
                ("sent_in", audit.models.IdField(blank=True)),
                ("kind", audit.models.IdField()),
                ("code", models.TextField(blank=True)),
                ("reasons", django.contrib.postgres.fields.ArrayField(base_field=models.TextField())),
                ("with_group", models.BooleanField()),
                ("except_for", django.contrib.postgres.fields.ArrayField(base_field=audit.models.IdField())),
                ("reference", models.TextField(blank=True)),
                ("detail", models.TextField(blank=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Booking",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", audit.models.IdField(primary_key=True, serialize=False)),
                ("file", audit.models.IdField(db_index=True)),
                ("about", audit.models.IdField(db_index=True)),
                ("kind", audit.models.IdField()),
                ("is_debit", models.BooleanField()),
                ("amount", models.BigIntegerField()),
                (
                    "fit",
                    audit.models.IdField(
                        choices=[
                            ("exact", "Exact"),
                            ("other amount", "Other Amount"),
                            ("inconsistent", "Inconsistent"),
                            ("whole file", "Whole File"),
                        ]
                    ),
                ),
                ("reference", models.TextField(blank=True)),
                ("entry_reference", models.TextField(blank=True)),
                ("booked_on", models.DateField(null=True)),
                ("day_source", models.SmallIntegerField()),
                ("in_batch", models.BooleanField()),
                ("detail", models.TextField(blank=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Contradiction",
            fields=[
                ("id", audit.models.IdField(primary_key=True, serialize=False)),
                ("about", audit.models.IdField(db_index=True)),
                ("detail", models.TextField()),
                ("opened_at", models.DateTimeField()),
                ("closed_at", models.DateTimeField(db_index=True, null=True)),
                ("closed_by", audit.models.IdField(blank=True)),
                ("reason", models.TextField(blank=True)),
            ],
        ),
        migrations.AddField(
            model_name="bankreport",
            name="is_booked",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="dispatch",
            name="debited",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="dispatch",
            name="debited_on",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="dispatch",
            name="returned",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="dispatch",
            name="returned_on",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="sepafile",
            name="given_up_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="sepafile",
            name="original",
            field=audit.models.IdField(blank=True, db_index=True, default=""),
        ),
        migrations.AddIndex(
            model_name="dispatch",
            index=models.Index(
                condition=models.Q(("debited_on__isnull", False)), fields=["debited_on"], name="dispatch_debited"
            ),
        ),
        migrations.AddIndex(
            model_name="dispatch",
            index=models.Index(
                condition=models.Q(("returned__gt", 0)), fields=["returned_on"], name="dispatch_returned"
            ),
        ),
    ]
