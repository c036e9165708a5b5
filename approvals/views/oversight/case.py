"""The case file: all that is known of one proposal, on a page that prints."""

from contextlib import suppress

from django.http import HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals import verifier
from approvals.actions import payment_of
from approvals.execution import paid
from approvals.intake.models import Revision
from approvals.oversight import holds, replay
from approvals.persona import profiles
from approvals.policy import drift, store
from approvals.policy.verdicts import SATISFIED
from approvals.proposals import access
from approvals.proposals.models import Proposal
from approvals.review import approval_state
from approvals.views import finding_sentences, sentences, signers
from approvals.views.base import OVERSEERS, ConsoleRequest, get_view
from approvals.views.oversight import base
from audit import bundle, content, keys, timeline
from audit.content import Contents
from audit.proof import kinds, reports
from audit.proof.canonical import JSON
from audit.proof.content_reader import VerificationError

_MAX_EVENTS = 300
_MAX_REVISIONS = 20


@get_view(OVERSEERS)
def show(request: ConsoleRequest, id: str) -> HttpResponse:
    proposal, contents, directory = access.read(id), Contents(), request.directory
    evidence, key = bundle.build(id), keys.log_signer().verifier_key
    events = timeline.for_subject(id, _MAX_EVENTS)
    context: JSON = {
        "proposal": proposal,
        "proposer": directory.name_of(proposal.proposer),
        "owner": directory.name_of(proposal.owner),
        "model": profiles.models_of([proposal.profile]).get(proposal.profile),
        "paid": paid.amounts_paid([proposal])[id],
        "is_held": bool(holds.held([id])),
        "signatures": signers.decisions(approval_state.load_for_record([proposal], directory)[id], contents),
        "lines": sentences.read(events, directory, here=id),
        "settlements": [each.body["decision"] for each in events if each.kind == kinds.SETTLED_BY_PEOPLE and each.body],
        "is_cut": len(events) == _MAX_EVENTS or proposal.revision > _MAX_REVISIONS,
        "note": evidence["checkpoint"],
        "key": str(key),
        "now": timezone.now(),
    }
    try:
        context["report"] = reports.of_bundle(verifier.verify_bundle(evidence, key))
    except VerificationError as error:
        context["verification_error"] = str(error)
    with suppress(content.Erased):
        context |= {"revisions": _revisions(proposal, contents), "replays": replay.replay_assessments(proposal)[::-1]}
        context["warnings"] = _warnings(proposal, contents)
    return base.render_page(request, "oversight/case.html", context)


def _warnings(proposal: Proposal, contents: Contents) -> list[tuple[str, str]]:
    """Those of the assessment that the signatures are over, with the ones that no rule of the policy gave."""
    if not proposal.assessment:
        return []
    assessment, document = (contents.json(each, of=proposal.id) for each in (proposal.assessment, proposal.fingerprint))
    payment = payment_of(document, has_amount=bool(proposal.amount))
    subject = finding_sentences.Subject(store.load(assessment["policy"]), proposal.action, payment, assessment["facts"])
    return [
        (_("The agent's model, prompt or tools changed"), _("That is since its last approved proposal."))
        if check["rule"] == drift.RULE
        else finding_sentences.describe(check, subject)
        for check in assessment["checks"]
        if check["effect"] and check["outcome"] != SATISFIED
    ]


def _revisions(proposal: Proposal, contents: Contents) -> list[JSON]:
    """Newest first."""
    revisions = []
    for revision in Revision.objects.filter(proposal=proposal).order_by("-number")[:_MAX_REVISIONS]:
        document = contents.json(revision.fingerprint, of=proposal.id)
        claims = contents.json(document["claims"], of=proposal.id)
        said = {name: claim for name, claim in claims.items() if name not in ("format", "salt")}
        revisions.append({"fingerprint": revision.fingerprint, "document": document, "claims": said})
    return revisions
