from django.db import migrations, models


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
                ("proposer", models.TextField(db_collation="C")),
                ("place", models.BigIntegerField()),
                ("proposal", models.TextField(db_collation="C")),
                ("status", models.TextField(db_collation="C")),
                ("revision", models.IntegerField()),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Arrival",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("proposer", models.TextField(db_collation="C")),
                ("changes", models.JSONField()),
            ],
            options={
                "indexes": [models.Index(fields=["proposer", "id"], name="arrival_in_order")],
            },
        ),
    ]
