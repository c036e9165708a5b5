import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models

from audit.models import IdField


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="AuthorityVersion",
            fields=[
                ("id", models.IntegerField(primary_key=True, serialize=False)),
                ("value", IdField()),
                ("generation", models.BigIntegerField()),
                ("seal", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Challenge",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", IdField(primary_key=True, serialize=False)),
                ("holder", IdField()),
                ("attachment", models.TextField(blank=True)),
                ("issued_at", models.DateTimeField(db_index=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Freeze",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", IdField(primary_key=True, serialize=False)),
                ("agent", IdField(blank=True)),
                ("reason", models.TextField()),
                ("after_restore", models.BooleanField(default=False)),
                ("frozen_by", IdField()),
                ("frozen_at", models.DateTimeField()),
                ("lifted_at", models.DateTimeField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Passkey",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("added_at", models.DateTimeField()),
                ("revoked_at", models.DateTimeField(null=True)),
                ("id", IdField(primary_key=True, serialize=False)),
                ("public_key", models.TextField()),
                ("device_bound", models.BooleanField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Person",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", IdField(primary_key=True, serialize=False)),
                ("name", models.TextField()),
                ("email", models.TextField(blank=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="PasskeyState",
            fields=[
                (
                    "passkey",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="state",
                        serialize=False,
                        to="identity.passkey",
                    ),
                ),
                ("counter", models.BigIntegerField()),
                ("backup_eligible", models.BooleanField()),
                ("backed_up", models.BooleanField()),
                ("used_at", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="passkey",
            name="person",
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="identity.person"),
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", IdField(primary_key=True, serialize=False)),
                ("invited_by", IdField()),
                ("founding", models.BooleanField()),
                ("expires_at", models.DateTimeField()),
                ("used_at", models.DateTimeField(null=True)),
                ("person", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="identity.person")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Agent",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", IdField(primary_key=True, serialize=False)),
                ("name", models.TextField(unique=True)),
                ("actions", django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None)),
                ("most_a_minute", models.IntegerField(null=True)),
                ("most_open", models.IntegerField(null=True)),
                ("owner", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="identity.person")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", IdField(primary_key=True, serialize=False)),
                ("digest", IdField(unique=True)),
                ("issued_by", IdField()),
                ("added_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                ("agent", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="identity.agent")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("added_at", models.DateTimeField()),
                ("revoked_at", models.DateTimeField(null=True)),
                ("id", IdField(primary_key=True, serialize=False)),
                ("role", models.TextField()),
                ("person", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="identity.person")),
            ],
            options={
                "verbose_name": "role",
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("revoked_at", None)), fields=("person", "role"), name="role_held_once"
                    )
                ],
            },
        ),
    ]
