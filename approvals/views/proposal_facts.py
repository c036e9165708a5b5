"""What the console knows of a proposal from its own records, as against what the agent says."""

import copy
from datetime import datetime

from django.utils.translation import gettext as _

from approvals.actions import Payment, payment_of
from approvals.core import text
from approvals.identity import authority, directory, time_zone
from approvals.policy import budgets, payees, store
from approvals.policy.current import CurrentVerdict
from approvals.policy.spellings import Spellings
from approvals.policy.visibility import Viewer
from approvals.proposals import totals
from approvals.proposals.models import Proposal
from approvals.review import queries
from audit.content import Contents
from audit.proof.canonical import JSON
from audit.seals import intact

_MAX_PAYMENTS = 5
_MAX_REFERENCE = 60  # characters


def checks(current: CurrentVerdict, action: str) -> list[JSON]:
    """Each with its source: the rule, and where the facts that the rule read came from."""
    rules = store.load(current.policy).facts_by_rule(action)
    facts, found = current.facts, []
    outgrown = {check["rule"]: check for check in current.outgrown}
    for check in (outgrown.get(each["rule"], each) for each in current.verdict.checks):
        name = check["rule"]
        read = sorted({facts[fact]["source"] for fact in rules.get(name, [name]) if fact in facts})
        rule = _("Policy rule %(name)s") if name in rules else _("The console's check %(name)s")
        found.append(check | {"source": " · ".join([rule % {"name": name}, *read])})
    return found


def payee_history(proposal: Proposal, payment: Payment, viewer: Viewer) -> JSON:
    """Payments to this account, and to any other that the register has under this name."""
    others = payees.other_accounts(payment)
    own = Spellings([payment.account]).of(payment.account)
    paid = viewer.visible(intact(queries.last_payments_to([*own, *others], proposal, _MAX_PAYMENTS)))
    return {
        "own_accounts": own,
        "other_accounts": others,
        "paid": list(zip(paid, _references(paid), strict=True)),
        "last_paid_elsewhere": next((each for each in paid if each.iban in others), None),
    }


def _references(proposals: list[Proposal]) -> list[str]:
    """What each paid for, so that a reviewer can tell a second payment of one invoice."""
    contents = Contents()
    contents.fetch(proposal.fingerprint for proposal in proposals)
    references = []
    for proposal in proposals:
        is_kept = proposal.fingerprint in contents.found
        payment = payment_of(contents.json(proposal.fingerprint, of=proposal.id)) if is_kept else None
        references.append(text.one_line(payment.invoice_number or payment.reference, _MAX_REFERENCE) if payment else "")
    return references


def budget_rows(proposal: Proposal, proposer: str, version: authority.Version, now: datetime) -> list[JSON]:
    """Each budget that the payment draws on, as it would stand afterwards."""
    as_shown, sums = copy.copy(proposal), totals.Totals(time_zone.at(version))
    as_shown.proposer = proposer  # a drill shows the budgets of the agent that it poses as
    covering = budgets.covering(version, as_shown)
    funds = budgets.Funds(version, sums, now)
    day = funds.pay_day(proposal)
    sums.fetch(budgets.period_of(budget, day) for budget in covering if budget.limit is not None)
    reserved_on = totals.bucket_of(time_zone.day_of(proposal.paid_at(), sums.zone))
    found = []
    for budget in covering:
        row: JSON = {"budget": budget, "terms": budgets.describe(budget.currency, budget.period, budget.limit)}
        row["holder"] = budgets.holder_name(directory.at(version), budget.holder)
        period = budgets.period_of(budget, day)
        if period != budgets.period_of(budget, time_zone.day_of(now, sums.zone)):
            row["terms"] = _("%(terms)s, from %(day)s") % {"terms": row["terms"], "day": period.start.date()}
        if (left := funds.left(budget, day)) is not None:
            is_counted = proposal.funded_at and period.start <= reserved_on < period.end
            after = left - (0 if is_counted else proposal.amount or 0)
            row |= {"left": max(after, 0), "short": max(-after, 0), "used": (budget.limit or 0) - after}
        found.append(row)
    return found
