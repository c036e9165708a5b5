from django.db import migrations, models

from audit.models import IdField


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Adoption",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("number", models.IntegerField(primary_key=True, serialize=False)),
                ("policy", IdField()),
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
                ("iban", IdField(primary_key=True, serialize=False)),
                ("name", models.TextField()),
                ("name_key", IdField(db_index=True)),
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
                ("id", IdField(primary_key=True, serialize=False)),
                ("holder", IdField()),
                ("currency", IdField(blank=True)),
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
