from django.db import migrations

_NAMES = {
    "Case": "SearchEntry",
    "Enclosure": "ProposalAttachment",
    "Tally": "DailyCount",
    "Progress": "IndexProgress",
}


class Migration(migrations.Migration):
    dependencies = [("oversight", "0002_guards")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                *(migrations.AlterModelTable(old, f"oversight_{old.lower()}") for old in _NAMES),
                *(migrations.RenameModel(old, new) for old, new in _NAMES.items()),
            ]
        )
    ]
