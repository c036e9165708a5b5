import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models

from audit import guards
from audit.models import IdField


class Migration(migrations.Migration):
    dependencies = [("identity", "0004_time_zone")]

    operations = [
        migrations.AddField("grant", "ends_at", models.DateTimeField(null=True)),
        migrations.AddField("agent", "retired_at", models.DateTimeField(null=True)),
        migrations.AddField("token", "label", models.TextField(blank=True, default="")),
        migrations.CreateModel(
            name="TokenUse",
            fields=[
                ("token", IdField(primary_key=True, serialize=False)),
                ("used_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="StandIn",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("added_at", models.DateTimeField()),
                ("revoked_at", models.DateTimeField(null=True)),
                ("id", IdField(primary_key=True, serialize=False)),
                ("roles", django.contrib.postgres.fields.ArrayField(base_field=models.TextField())),
                ("starts_at", models.DateTimeField()),
                ("ends_at", models.DateTimeField()),
                ("person", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="identity.person")),
                (
                    "absent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="identity.person"
                    ),
                ),
            ],
            options={"abstract": False},
        ),
        guards.watch_authority("identity_standin"),
        guards.refuse("identity_standin", "DELETE OR TRUNCATE"),
    ]
