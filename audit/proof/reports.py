"""Says in plain words what a bundle or an export has shown, and what it has not."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from audit.proof import bundles, canonical, exports, formats, witnessed
from audit.proof.gaps import Gap
from audit.proof.lifecycle import Decision, ProposalHistory
from audit.proof.log_verifier import LogVerifier
from audit.proof.signers import VoidReason
from audit.proof.statuses import Status

_MEANINGS = {
    "approve": "approved",
    "reject": "rejected",
    "request_changes": "requested changes to",
    "abstain": "abstained on",
}
_NOUNS = {
    formats.ASSESSMENT: ("assessment with its facts", "assessments with their facts"),
    formats.BODY: ("entry's details", "entries' details"),
    formats.CLAIMS: ("set of the agent's claims", "sets of the agent's claims"),
    formats.COMMENT: ("comment", "comments"),
    formats.DOCUMENT: ("document", "documents"),
    formats.POLICY: ("policy", "policies"),
    formats.SIGNATURE: ("signature", "signatures"),
}
_MAX_PARAMETERS = 400  # characters
_SENT = (Status.EXECUTING, Status.INDETERMINATE, Status.SUCCEEDED, Status.FAILED)
_ALWAYS_TRUSTED = (
    "The facts that policy read, such as totals and the payee register, and the check just before dispatch.",
    "That each role, passkey and policy in the log was properly granted or adopted, and whose name is whose.",
    "The console's clock, and what it says an executor or an agent did.",
)


@dataclass(frozen=True)
class Report:
    summary: list[str]
    proved: list[str]
    trusted: list[str]  # as they would be of a whole file too
    unproved: list[str]  # because something was left out; empty for a full proof

    def lines(self) -> Iterator[str]:
        for heading, lines in (
            ("Not proved:", self.unproved),
            ("What it says:", self.summary),
            ("Proved:", self.proved),
            ("Taken on trust:", self.trusted),
        ):
            if lines:
                yield heading
                yield from (f"- {line}" for line in lines)


def of_bundle(verified: bundles.VerifiedBundle) -> Report:
    log = verified.log
    unproved = [f"{gap}." for gap in Gap if log.gaps[gap] and gap.is_omission]
    if verified.withheld:
        unproved.append("Whatever is in the pieces that are withheld. A full bundle withholds nothing.")
    trusted = [f"{gap}." for gap in Gap if log.gaps[gap] and not gap.is_omission]
    if model := verified.history.model:
        trusted.append(f"The agent named its model as {json.dumps(model, ensure_ascii=False)}. That is its own word.")
    if verified.history.permission:
        trusted.append("That its permission had uses and money left after other proposals. An export proves it.")
        trusted.append("That it repeats no proposal that was rejected.")
    trusted.append(
        "That no entry was left out, such as a revocation or a later policy. The log's key attests that, and an export "
        "proves it."
    )
    trusted += [*_ALWAYS_TRUSTED, *_unchecked_cosignatures(verified)]
    proved = [*_bundle_proofs(verified), *_bundle_sightings(verified)]
    return Report(list(_bundle_summary(verified)), proved, trusted, unproved)


def _unchecked_cosignatures(verified: bundles.VerifiedBundle | exports.VerifiedExport) -> Iterator[str]:
    if verified.is_cosigned and not verified.sightings:
        yield "That others were shown the same log. The file has cosignatures: check one with --witness KEY."


def _bundle_sightings(verified: bundles.VerifiedBundle) -> Iterator[str]:
    own = {
        index: entry for index, entry in verified.entries.items() if witnessed.must_be_seen(entry, verified.history.id)
    }
    for sighting in verified.sightings:
        seen = [entry for index, entry in own.items() if index < sighting.size]
        if not seen:
            yield f"{_cosigned(sighting)} None of this proposal's had been shown to it by then."
        elif len(seen) < len(own):
            yield f"{_cosigned(sighting)} This proposal's entries up to {seen[-1]['kind']} were written by then."
        else:
            yield f"{_cosigned(sighting)} All of this proposal's entries were written by then."


def _cosigned(sighting: witnessed.Sighting) -> str:
    witness, size, time = sighting
    return f"The witness {witness.name} cosigned this log's first {size:,} entries at {canonical.timestamp(time)}."


def _bundle_summary(verified: bundles.VerifiedBundle) -> Iterator[str]:
    history, log, document = verified.history, verified.log, verified.history.document
    yield f"Proposal {history.id} came from {_name(log, history.proposer)}. Its status is {history.status}."
    if not history.has_known_proposer:
        yield "That proposer is neither an agent nor a person, so the proposal could never be authorized."
    if not history.authorized_at:
        yield "It does not stand authorized."
    elif log.gaps[Gap.ADOPTION] or (not history.is_replayed and log.gaps[Gap.REQUIREMENT]):
        yield (
            f"This file does not prove its quorum. That it needed {_seats(history) or 'no signature'} is the "
            "console's word, which only a full bundle with nothing erased can hold to the policy in force."
        )
    if document:
        parameters = json.dumps(document["parameters"], ensure_ascii=False)
        cut = "…" if len(parameters) > _MAX_PARAMETERS else ""
        yield f"Revision {history.revision} is {document['action'] or 'text'} {parameters[:_MAX_PARAMETERS]}{cut}"
        yield f"That document has the fingerprint {history.fingerprint}."
    yield from (_describe_decision(log, history, decision) for decision in history.decisions if not decision.signed)
    yield from _console(log)
    yield f"Withheld: {_counted(verified.withheld)}."
    yield f"Erased{', on the record' if verified.erased else ''}: {_counted(verified.erased)}."
    if document and document["attachments"]:
        yield "Attachments are named by their digests, and are not in the bundle."


def _bundle_proofs(verified: bundles.VerifiedBundle) -> Iterator[str]:
    history, log = verified.history, verified.log
    yield from (_describe_decision(log, history, decision) for decision in history.decisions if decision.signed)
    # Anyone can enclose a policy that demands nothing, so a replay proves the requirement only with its adoption.
    is_requirement_proved = history.is_replayed and not log.gaps[Gap.ADOPTION]
    if is_requirement_proved:
        yield f"The policy {history.policy}, run again on the recorded facts, demands no more than was required."
        yield "That policy had been adopted, and was in force."
    elif history.is_replayed:
        yield f"The record agrees with the enclosed policy {history.policy}, which may never have been in force."
    if history.permission:
        yield from _permission_proofs(log, history)
    elif history.authorized_at and history.requirement.quorums and not log.gaps[Gap.SIGNATURE]:
        which = "quorum" if is_requirement_proved else "quorum that the log states"
        yield f"The {which} ({_seats(history)}) was met when it was authorized at {history.authorized_at}."
        if not history.requirement.proposer_signs and not (log.gaps[Gap.OWNER] or log.gaps[Gap.TOKENS]):
            yield "No one counted who was barred, as its proposer, its agent's owner or the issuer of its token."
    elif history.authorized_at and is_requirement_proved and not history.requirement.quorums:
        yield f"Policy authorized it at {history.authorized_at}. No person's signature was required."
    if history.status in _SENT and not log.gaps[Gap.EXECUTOR]:
        yield "The log has it carried out in the mode, and by the executor, that the document names."
    if not log.gaps[Gap.CLOCKS]:
        yield "The times of its steps are in order, and fit the statements that were signed."
    yield (
        f"All {len(verified.entries)} entries are in the log {verified.checkpoint.origin}, under its checkpoint at "
        f"{verified.checkpoint.size:,} entries."
    )


def _permission_proofs(log: LogVerifier, history: ProposalHistory) -> Iterator[str]:
    permission = log.permissions.granted[history.permission]
    request = permission.request
    yield f"No person signed it. It rests on the standing permission {request.id}, from {permission.starts_at}."
    yield from (f"On that permission: {_describe_decision(log, request, each)}" for each in permission.approvals)
    if request.document and history.document:
        yield f"The proposal lies within its terms: {json.dumps(request.document['parameters'], ensure_ascii=False)}"
    if history.authorized_at:
        yield (
            f"When it was authorized at {history.authorized_at}, the permission was in force, and its signers would "
            f"have met the proposal's quorum ({_seats(history)})."
        )


def of_export(verified: exports.VerifiedExport) -> Report:
    log = verified.log
    summary = list(_console(log))
    cases = {gap: f"{gap}. Cases: {log.gaps[gap]:,}." for gap in Gap if log.gaps[gap]}
    unproved = [line for gap, line in cases.items() if gap.is_omission]
    if log.lost:
        unproved.append(f"The entries that were lost in a restore, and are here only as their hashes: {log.lost:,}.")
    summary += [
        "Withheld: nothing. Attachments are named by their digests, and are not in the export.",
        f"Erased, on the record: {verified.erased:,} pieces of content." if verified.erased else "Erased: nothing.",
    ]
    policy = "the policy that each names" if log.gaps[Gap.ADOPTION] else "the policy in force"
    proved = [
        f"All {verified.checkpoint.size:,} entries of the log {verified.checkpoint.origin} are here, in order, "
        "and match its checkpoint.",
        f"Proposals: {log.proposals:,}, of which {len(log.histories):,} had not ended. Each followed the status "
        "table, with its times in order, and was authorized and sent only with its quorum met, as its document says.",
        f"Assessments: {log.policies.replayed:,} were run again under {policy}, which demands no more "
        "than was required.",
        f"Signatures: {log.signers.verified:,}. Each was made with a passkey and a role that were the signer's at "
        f"that time. Confirmed in a browser's payment dialog: {log.signers.confirmed_by_browser:,}.",
    ]
    if covered := log.permissions.relied_on.total():
        proved.append(
            f"Covered by a standing permission: {covered:,}. Each lay within its terms, uses, money and time, and its "
            "signers would have met the quorum."
        )
    trusted = [line for gap, line in cases.items() if not gap.is_omission]
    proved += map(_cosigned, verified.sightings)
    for witness, size in {each.witness: each.size for each in verified.sightings}.items():
        if size < verified.checkpoint.size:
            trusted.append(
                f"The last {verified.checkpoint.size - size:,} entries, which {witness.name} has not cosigned."
            )
    return Report(summary, proved, [*trusted, *_ALWAYS_TRUSTED, *_unchecked_cosignatures(verified)], unproved)


def _seats(history: ProposalHistory) -> str:
    return "; ".join(", ".join(quorum.seats) for quorum in history.requirement.quorums).replace("|", " or ")


def _describe_decision(log: LogVerifier, history: ProposalHistory, decision: Decision) -> str:
    act = (
        f"{_name(log, decision.signature.signer.id)} {_MEANINGS[decision.choice]} revision {decision.revision} "
        f"at {decision.time}"
    )
    reason = history.signing_rules().void_reason(decision.signature)
    if reason := reason or (VoidReason.EXCLUDED if decision.was_barred else None):
        return f"Void: {act}, but this no longer counts: {reason.explanation}."
    if decision.signature.approves and history.authorized_at and decision.digest not in history.cited:
        return f"Void: {act}, but the authorization does not rest on this signature."
    if not decision.signed:
        return f"The log says that {act}. The signature was erased with the payment that it named."
    act = f"{act}{_capacity(log, history, decision)}, with a passkey and a role that were theirs at that time."
    if decision.signed.confirmed_by_browser:
        return f"{act} Their browser showed them the document's amount, payee and accounts, and they signed those too."
    return act


def _capacity(log: LogVerifier, history: ProposalHistory, decision: Decision) -> str:
    """Said of an approval that none of the signer's own roles accounts for."""
    signer, signed_at = decision.signature.signer, decision.signature.signed_at
    if not decision.signature.approves or history.requirement.seats & signer.seats(signed_at, signed_at):
        return ""
    if signer.id == history.owner:
        return ", as the agent's owner"
    absent = [_name(log, each.absent.id) for each in signer.stands_in if each.seats(signed_at, signed_at)]
    return f", as the stand-in for {' and '.join(absent)}"


def _console(log: LogVerifier) -> Iterator[str]:
    yield f"The console was set up at {log.founding['origin']}, with the RP ID {log.founding['rp_id']}."
    for lost in filter(None, log.restores):
        yield (
            f"Note: the database was restored from a backup, which may have lost entries {lost.start:,} to "
            f"{lost.stop - 1:,}. Nothing is known of what a lost entry said, or which proposal it was about."
        )
    for origin in sorted(log.signers.origins - {log.founding["origin"]}):
        yield f"Note: signatures were made at another address, {origin}."


def _name(log: LogVerifier, id: str) -> str:
    return f"{log.names[id]} ({id})" if id in log.names else id


def _counted(counts: Counter[str]) -> str:
    phrases = []
    for format, count in sorted(counts.items()):
        singular, plural = _NOUNS[format]
        phrases.append(f"{count} {plural if count > 1 else singular}")
    return ", ".join(phrases) or "nothing"
