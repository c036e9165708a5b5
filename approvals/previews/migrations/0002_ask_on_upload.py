from django.db import migrations

from audit import guards

ASK = """
CREATE FUNCTION previews_ask() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO previews_preview (digest, due_at) VALUES (NEW.digest, now()) ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$
"""


class Migration(migrations.Migration):
    dependencies = [("previews", "0001_initial"), ("intake", "0001_initial")]
    operations = [
        migrations.RunSQL([ASK], "DROP FUNCTION previews_ask"),
        guards.trigger(
            "intake_attachment",
            "ask_for_preview",
            "AFTER INSERT ON {table} FOR EACH ROW EXECUTE FUNCTION previews_ask()",
        ),
    ]
