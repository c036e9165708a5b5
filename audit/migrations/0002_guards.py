from django.db import migrations

from audit import guards

REFUSE = """
CREATE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% is not allowed on %: its rows are a record', TG_OP, TG_TABLE_NAME
        USING ERRCODE = 'integrity_constraint_violation';
END $$
"""

ERASE_ONLY = """
CREATE FUNCTION audit_erase_only() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM audit_erasure WHERE digest = 'sha256:' || encode(OLD.digest, 'hex')) THEN
        RAISE EXCEPTION 'content is deleted only by an erasure' USING ERRCODE = 'integrity_constraint_violation';
    END IF;
    RETURN OLD;
END $$
"""


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial")]
    operations = [
        migrations.RunSQL([REFUSE], "DROP FUNCTION audit_refuse"),
        guards.refuse("audit_entry"),
        guards.refuse("audit_leaf"),
        guards.refuse("audit_erasure"),
        guards.refuse("audit_content", "UPDATE OR TRUNCATE"),
        migrations.RunSQL([ERASE_ONLY], "DROP FUNCTION audit_erase_only"),
        guards.trigger(
            "audit_content", "erase_only", "BEFORE DELETE ON {table} FOR EACH ROW EXECUTE FUNCTION audit_erase_only()"
        ),
        guards.refuse("audit_pending", "UPDATE OR TRUNCATE"),
    ]
