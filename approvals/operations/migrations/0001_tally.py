from django.db import migrations

# Unlogged: counting waits for no disk, and a crash forgets at most a minute.
TALLY = "CREATE UNLOGGED TABLE operations_tally (key text PRIMARY KEY, minute bigint NOT NULL, count bigint NOT NULL)"


class Migration(migrations.Migration):
    operations = [migrations.RunSQL([TALLY], "DROP TABLE operations_tally")]
