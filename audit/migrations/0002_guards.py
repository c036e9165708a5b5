from django.db import migrations

from audit import guards

REFUSE = """
CREATE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% is not allowed on %: its rows are a record', TG_OP, TG_TABLE_NAME
        USING ERRCODE = 'integrity_constraint_violation';
END $$
"""


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial")]
    operations = [
        migrations.RunSQL([REFUSE], "DROP FUNCTION audit_refuse"),
        guards.refuse("audit_entry"),
        guards.refuse("audit_leaf"),
        guards.refuse("audit_content"),
        guards.refuse("audit_pending", "UPDATE OR TRUNCATE"),
    ]
