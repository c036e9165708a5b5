"""0002 builds this function from the status table of whichever release runs it. This makes it the same everywhere."""

from django.db import migrations

FOLLOW_TABLE = """
CREATE OR REPLACE FUNCTION proposals_follow_status_table() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'INSERT' THEN
        IF NEW.status NOT IN ('information', 'proposal') THEN
            RAISE EXCEPTION 'a proposal cannot begin as %', NEW.status USING ERRCODE = 'check_violation';
        END IF;
    ELSIF (NEW.status, NEW.fingerprint, NEW.assessment) <> (OLD.status, OLD.fingerprint, OLD.assessment) THEN
        IF OLD.status || ' ' || NEW.status NOT IN (
            'authorized denied', 'authorized executing', 'authorized expired', 'authorized proposal',
            'authorized rejected', 'authorized withdrawn',
            'changes_requested denied', 'changes_requested expired', 'changes_requested proposal',
            'changes_requested rejected', 'changes_requested withdrawn',
            'executing failed', 'executing indeterminate', 'executing succeeded',
            'indeterminate failed', 'indeterminate succeeded',
            'proposal authorized', 'proposal changes_requested', 'proposal denied', 'proposal expired',
            'proposal proposal', 'proposal rejected', 'proposal unfunded', 'proposal withdrawn',
            'unfunded authorized', 'unfunded denied', 'unfunded expired', 'unfunded proposal', 'unfunded rejected',
            'unfunded withdrawn'
        ) THEN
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


class Migration(migrations.Migration):
    dependencies = [("proposals", "0002_guards")]
    operations = [migrations.RunSQL([FOLLOW_TABLE], migrations.RunSQL.noop)]
