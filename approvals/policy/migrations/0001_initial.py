from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Adoption",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("number", models.IntegerField(primary_key=True, serialize=False)),
                ("policy", models.TextField(db_collation="C")),
                ("adopted_at", models.DateTimeField()),
            ],
            options={
                "verbose_name": "policy",
            },
        ),
        migrations.CreateModel(
            name="Payee",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("iban", models.TextField(db_collation="C", primary_key=True, serialize=False)),
                ("name", models.TextField()),
                ("name_key", models.TextField(db_collation="C", db_index=True)),
                ("standing", models.TextField(choices=[("known", "Known"), ("blocked", "Blocked")])),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Budget",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", models.TextField(db_collation="C", primary_key=True, serialize=False)),
                ("holder", models.TextField(db_collation="C")),
                ("currency", models.TextField(blank=True, db_collation="C")),
                (
                    "period",
                    models.TextField(choices=[("day", "Day"), ("week", "Week"), ("month", "Month"), ("year", "Year")]),
                ),
                ("limit", models.BigIntegerField(null=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("holder", "currency", "period"), name="budget_once"),
                    models.CheckConstraint(
                        condition=models.Q(models.Q(("currency", ""), _negated=True), ("limit", None), _connector="OR"),
                        name="budget_limit_has_currency",
                    ),
                ],
            },
        ),
    ]
