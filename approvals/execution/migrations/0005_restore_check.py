from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("execution", "0004_lost_payments")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterModelTable("Doubt", "execution_doubt"),
                migrations.RenameModel("Doubt", "RestoreCheck"),
            ]
        )
    ]
