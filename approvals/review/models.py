from django.db import models

from approvals.proposals.models import Proposal
from audit.models import id_field
from audit.seals import Sealed


class Decision(Sealed):
    """One item of a signed statement. The signature itself is content, which `signature` names."""

    class Choice(models.TextChoices):
        APPROVE = "approve", "Approved"
        REJECT = "reject", "Rejected"
        REQUEST_CHANGES = "request_changes", "Requested changes"
        ABSTAIN = "abstain", "Abstained"

    pk = models.CompositePrimaryKey("proposal", "signature")
    proposal = models.ForeignKey(Proposal, models.PROTECT, db_index=False)
    signature = id_field()
    assessment = id_field()  # which in turn commits to the fingerprint
    person = id_field()
    passkey = id_field()
    device_bound = models.BooleanField()
    confirmed_by_browser = models.BooleanField(default=False)  # signed in the browser's payment dialog
    choice = models.TextField(choices=Choice)
    comment = id_field(blank=True)
    signed_at = models.DateTimeField()

    @property
    def subject(self) -> str:
        return self.proposal_id
