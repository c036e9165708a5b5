from django.db import migrations, models

from audit.models import IdField

_STATES = [("waiting", "Waiting"), ("running", "Running"), ("ready", "Ready"), ("failed", "Failed")]


class Migration(migrations.Migration):
    dependencies = [("oversight", "0004_month_end")]

    operations = [
        migrations.CreateModel(
            "AuditPackage",
            [
                ("id", IdField(primary_key=True, serialize=False)),
                ("first", models.DateField()),
                ("last", models.DateField()),
                ("seed", models.TextField()),
                ("sample_size", models.IntegerField()),
                ("with_log", models.BooleanField()),
                ("requested_by", IdField()),
                ("requested_at", models.DateTimeField()),
                ("state", IdField(choices=_STATES, default="waiting")),
                ("attempt", models.IntegerField(default=0)),
                ("active_at", models.DateTimeField()),
                ("detail", models.TextField(blank=True)),
                ("done", models.BigIntegerField(default=0)),
                ("total", models.BigIntegerField(default=0)),
                ("size", models.BigIntegerField(default=0)),
                ("digest", IdField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            "AuditPackagePart",
            [
                ("pk", models.CompositePrimaryKey("package", "attempt", "number", primary_key=True, serialize=False)),
                ("package", models.ForeignKey("oversight.auditpackage", models.CASCADE, db_index=False)),
                ("attempt", models.IntegerField()),
                ("number", models.IntegerField()),
                ("raw", models.BinaryField()),
            ],
        ),
    ]
