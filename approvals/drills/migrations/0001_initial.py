import django.db.models.deletion
from django.db import migrations, models

from audit.models import IdField


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("proposals", "0002_guards"),
    ]

    operations = [
        migrations.CreateModel(
            name="Drill",
            fields=[
                (
                    "proposal",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="proposals.proposal",
                    ),
                ),
                ("poses_as", IdField()),
                ("original", IdField(db_index=True)),
                ("flaw", IdField()),
                ("filed_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                ("id", models.IntegerField(default=1, primary_key=True, serialize=False)),
                ("a_month", models.IntegerField()),
                ("next_at", models.DateTimeField()),
            ],
        ),
    ]
