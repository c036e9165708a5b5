"""Counts the open proposals that a draft policy would leave with no way to be carried out.

A document names its executor, paying account and request, and is sent only while policy would give it the same.
"""

from dataclasses import dataclass
from itertools import batched

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.identity.directory import Directory
from approvals.policy import current
from approvals.policy.rules import Policy
from approvals.proposals.models import CONSOLE, DRILL, Proposal
from audit.content import Contents
from audit.proof.canonical import JSON
from audit.proof.statuses import UNSENT, Status

MAX_EXAMINED = 5000
_BATCH_SIZE = 50


@dataclass
class Stranded:
    payments: int = 0
    others: int = 0
    approved: int = 0  # of both kinds
    unexamined: int = 0

    def sentences(self) -> list[str]:
        """What would happen and what to do, the same on a page and in a terminal."""
        payments = ngettext(
            "%d open payment could then no longer be approved or sent.",
            "%d open payments could then no longer be approved or sent.",
            self.payments,
        )
        others = ngettext(
            "%d open proposal that moves no money could then no longer be carried out.",
            "%d open proposals that move no money could then no longer be carried out.",
            self.others,
        )
        approved = ngettext("%d is approved already.", "%d are approved already.", self.approved)
        unexamined = ngettext(
            "%d more open proposal was not examined, and may be affected.",
            "%d more open proposals were not examined, and may be affected.",
            self.unexamined,
        )
        counts = self.payments, self.others, self.approved, self.unexamined
        said = [words % n for words, n in zip((payments, others, approved, unexamined), counts, strict=True) if n]
        advice = _(
            "A proposal keeps the executor, paying account and parameters that it was made with, and this policy no"
            " longer allows those. Have them approved and sent before the policy changes. Or else have them"
            " rejected or withdrawn, and ask their agents to propose them again afterwards."
        )
        return [*said, advice] if said else []


def count(before: Policy, draft: Policy, directory: Directory) -> Stranded:
    """Those that `before` does not allow either are not the draft's doing."""
    changed = [action for action, settings in before.settings.items() if settings != draft.settings.get(action)]
    unsent = Proposal.objects.filter(status__in=sorted(UNSENT), action__in=changed).exclude(executor=CONSOLE)
    unsent = unsent.exclude(proposer=DRILL).exclude(expires_at__lte=timezone.now())
    found = Stranded(unexamined=max(unsent.count() - MAX_EXAMINED, 0))

    def allows(policy: Policy, proposal: Proposal, document: JSON) -> bool:
        denial = current.why_no_longer_allowed(policy, directory, proposal, document)
        return not denial and not current.why_outside_schema(policy, document)

    for batch in batched(unsent.order_by("expires_at", "id")[:MAX_EXAMINED], _BATCH_SIZE, strict=False):
        contents = Contents()
        contents.fetch(proposal.fingerprint for proposal in batch)
        for proposal in (each for each in batch if each.fingerprint in contents.found):
            document = contents.json(proposal.fingerprint, of=proposal.id)
            if not allows(draft, proposal, document) and allows(before, proposal, document):
                found.payments += bool(proposal.amount)
                found.others += not proposal.amount
                found.approved += proposal.status in (Status.AUTHORIZED, Status.UNFUNDED)
    return found
