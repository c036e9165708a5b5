from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("intake", "0002_guards"),
    ]

    operations = [
        migrations.AddField(
            model_name="attachment",
            name="remove_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="attachment",
            name="uploaded_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddIndex(
            model_name="attachment",
            index=models.Index(fields=["uploader", "uploaded_at"], name="attachment_by_uploader"),
        ),
        migrations.AddIndex(
            model_name="attachment",
            index=models.Index(fields=["digest"], name="attachment_by_digest"),
        ),
        migrations.AddIndex(
            model_name="attachment",
            index=models.Index(
                condition=models.Q(("remove_at__isnull", False)), fields=["remove_at"], name="attachment_to_remove"
            ),
        ),
        migrations.RunSQL("UPDATE intake_attachment SET remove_at = now() + interval '7 days'", migrations.RunSQL.noop),
    ]
