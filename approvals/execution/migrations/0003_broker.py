from typing import Any

from django.db import migrations
from pgmq.install import get_embedded_install_sql


def install_queue(apps: Any, editor: Any) -> None:
    """PostgreSQL as Celery's broker. pgmq is plain SQL, so it needs no extension."""
    with editor.connection.cursor() as cursor:
        cursor.execute("SELECT to_regclass('pgmq.meta')")
        if cursor.fetchone() == (None,):
            cursor.execute("CREATE SCHEMA IF NOT EXISTS pgmq")
            cursor.execute(get_embedded_install_sql())


class Migration(migrations.Migration):
    dependencies = [("execution", "0002_guards")]
    operations = [migrations.RunPython(install_queue, migrations.RunPython.noop)]
