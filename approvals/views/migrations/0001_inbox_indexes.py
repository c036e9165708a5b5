"""What `review.inbox` searches."""

from django.db import migrations

from audit.proof.statuses import FINAL, Status

FUNCTIONS = r"""
CREATE FUNCTION inbox_words(words text) RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN array_remove(regexp_split_to_array(
    lower(replace(words, ',', '') COLLATE "default"), '[ -/:-@[-`{-~€£¥…]+'
), '');

CREATE FUNCTION inbox_terms(
    summary text, iban text, reference text, proposer text, action text, wanted text[], barred text[]
) RETURNS tsvector LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE COST 1000 SET search_path FROM CURRENT AS $$
DECLARE
    terms text[] := inbox_words(summary || ' ' || iban || ' ' || reference)
        || ARRAY[' by ' || proposer, ' action ' || action];
    one text;
BEGIN
    FOREACH one IN ARRAY wanted LOOP terms := terms || (' for ' || one); END LOOP;
    FOREACH one IN ARRAY barred LOOP terms := terms || (' not ' || one); END LOOP;
    RETURN array_to_tsvector(terms);
END $$;
"""

OPEN = ", ".join(f"'{status}'" for status in sorted(set(Status) - FINAL))


class Migration(migrations.Migration):
    dependencies = [("proposals", "0002_guards")]
    operations = [
        migrations.RunSQL([FUNCTIONS], "DROP FUNCTION inbox_terms, inbox_words"),
        migrations.RunSQL(
            "CREATE INDEX inbox_open ON proposals_proposal"
            " USING gin (inbox_terms(summary, iban, reference, proposer, action, wanted, barred))"
            f" WITH (gin_pending_list_limit = 256) WHERE status IN ({OPEN})",
            "DROP INDEX inbox_open",
        ),
        migrations.RunSQL(
            "CREATE INDEX inbox_paid ON proposals_proposal (iban, changed_at)"
            " WHERE status = 'succeeded' AND amount IS NOT NULL",
            "DROP INDEX inbox_paid",
        ),
    ]
