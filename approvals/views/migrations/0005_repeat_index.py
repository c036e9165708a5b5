"""Finds how the same call or payment ended before. The key is the one in `approvals.review.queries`."""

from django.db import migrations

INDEX = """
CREATE INDEX proposal_repeat ON proposals_proposal ((coalesce(nullif(twin_key, ''), summary)), status, changed_at)
WHERE status IN ('expired', 'failed', 'rejected', 'succeeded', 'withdrawn') AND allowance = ''
"""


class Migration(migrations.Migration):
    dependencies = [("views", "0004_paid_after_failing")]
    operations = [migrations.RunSQL(INDEX, "DROP INDEX proposal_repeat")]
