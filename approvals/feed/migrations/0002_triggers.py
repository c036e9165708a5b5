from django.db import migrations

from audit import guards

STATE = "SELECT proposer, id, status, revision, assessment, changed_at FROM"
ARRIVE = """
    INSERT INTO feed_arrival (proposer, changes)
    SELECT proposer, jsonb_agg(
        jsonb_build_object('proposal', id, 'status', status, 'revision', revision, 'at', changed_at)
    ) FROM ({rows}) changed GROUP BY proposer
"""

# A commit that notifies queues behind all others that do. One that changes a status notifies anyway;
# a new proposal is announced when it gets its place.
NOTE_CHANGES = f"""
CREATE FUNCTION feed_note_changes() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    whose text;
BEGIN
    IF TG_OP = 'INSERT' THEN
        {ARRIVE.format(rows=f"{STATE} new_rows")};
    ELSE
        FOR whose IN {ARRIVE.format(rows=f"{STATE} new_rows EXCEPT {STATE} old_rows")} RETURNING proposer LOOP
            PERFORM pg_notify('proposal_status', whose || ' changed');
        END LOOP;
    END IF;
    RETURN NULL;
END $$
"""


class Migration(migrations.Migration):
    dependencies = [("feed", "0001_initial"), ("proposals", "0002_guards")]
    operations = [
        migrations.RunSQL([NOTE_CHANGES], "DROP FUNCTION feed_note_changes"),
        guards.trigger(
            "proposals_proposal",
            "feed_new",
            "AFTER INSERT ON {table} REFERENCING NEW TABLE AS new_rows EXECUTE FUNCTION feed_note_changes()",
        ),
        guards.trigger(
            "proposals_proposal",
            "feed_changed",
            "AFTER UPDATE ON {table} REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows"
            " EXECUTE FUNCTION feed_note_changes()",
        ),
        migrations.RunSQL(
            "CREATE INDEX proposal_listing ON proposals_proposal (proposer, status, submitted_at, id)",
            "DROP INDEX proposal_listing",
        ),
    ]
