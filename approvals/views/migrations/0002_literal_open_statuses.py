"""0001 builds this index from the status table of whichever release runs it. This makes it the same everywhere."""

from django.db import migrations

INDEX = """
CREATE INDEX inbox_open ON proposals_proposal
USING gin (inbox_terms(summary, iban, reference, proposer, action, wanted, barred))
WITH (gin_pending_list_limit = 256)
WHERE status IN ('authorized', 'changes_requested', 'executing', 'indeterminate', 'proposal', 'unfunded')
"""


class Migration(migrations.Migration):
    dependencies = [("views", "0001_inbox_indexes")]
    operations = [migrations.RunSQL(["DROP INDEX inbox_open", INDEX], migrations.RunSQL.noop)]
