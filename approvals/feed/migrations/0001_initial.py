import django.db.models.deletion
from django.db import migrations, models

from audit.models import IdField


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Item",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "proposer", "place", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("proposer", IdField()),
                ("place", models.BigIntegerField()),
                ("proposal", IdField()),
                ("status", IdField()),
                ("revision", models.IntegerField()),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Arrival",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("proposer", IdField()),
                ("changes", models.JSONField()),
            ],
            options={
                "indexes": [models.Index(fields=["proposer", "id"], name="arrival_in_order")],
            },
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", IdField(primary_key=True, serialize=False)),
                ("agent", IdField(db_index=True)),
                ("url", models.TextField()),
                ("added_at", models.DateTimeField()),
                ("removed_at", models.DateTimeField(null=True)),
                ("place", models.BigIntegerField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("place", models.BigIntegerField()),
                (
                    "state",
                    models.TextField(
                        choices=[("pending", "Pending"), ("delivered", "Delivered"), ("failed", "Failed")]
                    ),
                ),
                ("failures", models.IntegerField()),
                ("attempts", models.JSONField()),
                ("queued_at", models.DateTimeField(db_index=True)),
                ("due_at", models.DateTimeField(null=True)),
                (
                    "webhook",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="feed.webhook"),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("due_at__isnull", False)),
                        fields=["webhook", "due_at", "place"],
                        name="delivery_due",
                    )
                ],
                "constraints": [models.UniqueConstraint(fields=("webhook", "place"), name="delivery_once")],
            },
        ),
    ]
