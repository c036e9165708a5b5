import django.db.models.deletion
from django.db import migrations, models

from audit.models import IdField


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Preview",
            fields=[
                ("digest", IdField(primary_key=True, serialize=False)),
                ("due_at", models.DateTimeField(null=True)),
                ("attempts", models.IntegerField(db_default=0)),
                ("length", models.IntegerField(db_default=0)),
                ("sizes", models.JSONField(db_default=[])),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="preview_due")
                ],
            },
        ),
        migrations.CreateModel(
            name="Page",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "preview", "number", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("number", models.IntegerField()),
                ("image", models.BinaryField()),
                ("seal", models.TextField()),
                (
                    "preview",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="previews.preview"
                    ),
                ),
            ],
        ),
    ]
