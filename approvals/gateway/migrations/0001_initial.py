import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models

from audit import guards
from audit.models import IdField


class Migration(migrations.Migration):
    initial = True
    dependencies = [("identity", "0005_teams"), ("proposals", "0007_invoice_key")]

    operations = [
        migrations.CreateModel(
            name="AcceptedTool",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", IdField(primary_key=True, serialize=False)),
                ("action", IdField()),
                ("name", models.TextField()),
                ("definition", models.TextField()),
                (
                    "access",
                    models.TextField(
                        choices=[("allowed", "Allowed"), ("review", "Needs a person"), ("hidden", "Hidden")]
                    ),
                ),
            ],
            options={"abstract": False},
        ),
        guards.watch_authority("gateway_acceptedtool"),
        migrations.CreateModel(
            name="Offer",
            fields=[
                ("executor", IdField(primary_key=True, serialize=False)),
                ("definitions", models.JSONField(default=dict)),
                ("digests", models.JSONField(default=dict)),
                ("problem", models.TextField(blank=True)),
                ("changed_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Call",
            fields=[
                ("seal", models.TextField(editable=False)),
                (
                    "proposal",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        serialize=False,
                        to="proposals.proposal",
                    ),
                ),
                ("key", IdField()),
                ("number", models.IntegerField()),
                ("is_read_only", models.BooleanField()),
                ("ran_as", IdField(blank=True)),
                ("ran_at", models.DateTimeField(null=True)),
                ("waiting_until", django.contrib.postgres.fields.ArrayField(base_field=models.DateTimeField())),
                ("waited_until", models.DateTimeField()),
                ("deliveries", models.IntegerField(default=0)),
                ("delivered_at", models.DateTimeField(null=True)),
            ],
            options={"constraints": [models.UniqueConstraint(fields=("key", "number"), name="call_once")]},
        ),
    ]
