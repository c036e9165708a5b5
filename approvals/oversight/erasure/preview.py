"""What an erasure would remove and what it would leave, for those who propose and sign it."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from approvals.execution.models import BankLine, Dispatch
from approvals.identity.directory import Member
from approvals.intake.models import Revision
from approvals.oversight import indexing
from approvals.oversight.erasure import mentions, people, proposals
from approvals.oversight.models import ProposalAttachment
from approvals.persona.erasure import orphaned_ids, remaining_proposals
from approvals.persona.models import Run
from approvals.proposals import access
from approvals.proposals.models import Proposal
from approvals.review import notes
from approvals.review.models import Decision
from audit.content import Contents


@dataclass(frozen=True)
class Preview:
    proposals: list[Proposal]  # whose content goes
    goes: list[str]
    stays: list[str]
    mentions: list[mentions.Mention]


def of_proposal(contents: Contents, id: str) -> Preview:
    proposals.check(contents, id)
    ids, proposal = {id, *proposals.dependents(contents, [id])}, access.read(id)
    goes = [_("Every revision, with the explanation, the checks, and what a bank or target said of it")]
    stays = [_("Its id, action, amount, times and statuses, who signed it, and the proofs")]
    if count := len(notes.on(id)):
        goes.append(_("Notes: %(count)d") % {"count": count})

    comments = set(Decision.objects.filter(proposal=id).exclude(comment="").values_list("comment", flat=True))
    others = Decision.objects.filter(comment__in=comments, proposal__in=remaining_proposals().exclude(id__in=ids))
    shared = set(others.values_list("comment", flat=True)) if comments else set()
    if comments - shared:
        goes.append(_("Comments: %(count)d") % {"count": len(comments - shared)})
    if shared:
        stays.append(_("Comments that other proposals share: %(count)d") % {"count": len(shared)})

    indexing.update_for_page()
    fingerprints = Revision.objects.filter(proposal=id).values_list("fingerprint", flat=True)
    files = {
        file["digest"]: file["name"] for each in fingerprints for file in contents.json(each, of=id)["attachments"]
    }
    for digest, name in files.items():
        if ProposalAttachment.objects.filter(digest=digest).exclude(proposal__in=ids).exists():
            stays.append(_("The attachment %(name)s, which another proposal has too") % {"name": name})
        else:
            goes.append(_("The attachment %(name)s") % {"name": name})

    if run := Run.objects.filter(id=proposal.run, steps__gt=0).first():
        if orphaned_ids("run", ids):
            goes.append(_("Steps of its run: %(count)d") % {"count": run.steps})
        else:
            stays.append(_("The steps of its run, which has other proposals"))
    if proposal.amount:
        stays.append(_("A keyed digest of the payment, by which a duplicate is still found"))
    if Dispatch.objects.filter(proposal=id).exclude(file="").exists():
        stays.append(_("The SEPA file that it went out in, which names the payee"))
    if BankLine.objects.filter(about=id).exists():
        stays.append(_("The reports from the bank, and the amounts, days and references of its bookings"))
    listed = list(Proposal.objects.filter(id__in=ids).order_by("submitted_at"))
    return Preview(listed, goes, stays, mentions.of_proposal(contents, id))


def of_person(contents: Contents, person: Member) -> Preview:
    people.check(contents, person)
    known_as = sorted({part for pair in people.known_as(person) for part in pair if part})
    goes = [_("Each name and address that they have had: %(names)s") % {"names": ", ".join(known_as)}]
    if count := len({digest for _proposal, digest in people.comments(person)}):
        goes.append(_("Their comments: %(count)d") % {"count": count})
    if count := len(people.notes(person)):
        goes.append(_("Their notes: %(count)d") % {"count": count})
    stays = [
        _("Their id, roles, public keys and signatures, under the name %(name)s")
        % {"name": people.placeholder_name(person.id)},
        _("Any policy file, or proposal by an agent, that names them"),
    ]
    return Preview(people.additions(contents, person), goes, stays, mentions.of_person(contents, person))
