from django.db import migrations

from audit import guards
from audit.proof.statuses import INITIAL, MAY_BECOME

FIRST = ", ".join(f"'{status}'" for status in sorted(INITIAL))
STEPS = ", ".join(f"'{old} {new}'" for old in sorted(MAY_BECOME) for new in sorted(MAY_BECOME[old]))

FOLLOW_TABLE = f"""
CREATE FUNCTION proposals_follow_status_table() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'INSERT' THEN
        IF NEW.status NOT IN ({FIRST}) THEN
            RAISE EXCEPTION 'a proposal cannot begin as %', NEW.status USING ERRCODE = 'check_violation';
        END IF;
    ELSIF (NEW.status, NEW.fingerprint, NEW.assessment) <> (OLD.status, OLD.fingerprint, OLD.assessment) THEN
        IF OLD.status || ' ' || NEW.status NOT IN ({STEPS}) THEN
            RAISE EXCEPTION '% cannot become %', OLD.status, NEW.status USING ERRCODE = 'check_violation';
        END IF;
        IF (NEW.fingerprint, NEW.assessment) <> (OLD.fingerprint, OLD.assessment) AND NEW.status <> 'proposal' THEN
            RAISE EXCEPTION 'what has changed must be reviewed' USING ERRCODE = 'check_violation';
        END IF;
        PERFORM pg_notify('proposal_status', NEW.id || ' ' || NEW.status);
    END IF;
    RETURN NEW;
END $$
"""

# By default the planner looks again once a tenth of all history has changed, and until then takes a backlog for empty.
KEEP_STATISTICS_FRESH = """
ALTER TABLE proposals_proposal SET (autovacuum_analyze_scale_factor = 0, autovacuum_analyze_threshold = 1000)
"""


class Migration(migrations.Migration):
    dependencies = [("proposals", "0001_initial"), ("audit", "0002_guards")]
    operations = [
        migrations.RunSQL([FOLLOW_TABLE], "DROP FUNCTION proposals_follow_status_table"),
        guards.trigger(
            "proposals_proposal",
            "follow_status_table",
            "BEFORE INSERT OR UPDATE ON {table} FOR EACH ROW EXECUTE FUNCTION proposals_follow_status_table()",
        ),
        guards.refuse("proposals_proposal", "DELETE OR TRUNCATE"),
        migrations.RunSQL([KEEP_STATISTICS_FRESH], migrations.RunSQL.noop),
    ]
