"""Says in plain words what a bundle or an export has shown, and what it has not."""

import json
from collections import Counter
from collections.abc import Iterator

from audit.proof import bundles, exports, formats, kinds
from audit.proof.log_verifier import LogVerifier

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
}
_MAX_PARAMETERS = 400  # characters


def of_bundle(proven: bundles.VerifiedBundle) -> Iterator[str]:
    course, record, document = proven.course, proven.record, proven.course.document
    drill = " It was a drill." if course.proposer == kinds.DRILL else ""
    yield f"Proposal {course.id} came from {_name(record, course.proposer)}. Its status is {course.status}.{drill}"
    if document:
        parameters = json.dumps(document["parameters"], ensure_ascii=False)
        cut = "…" if len(parameters) > _MAX_PARAMETERS else ""
        yield f"Revision {course.revision} is {document['action'] or 'text'} {parameters[:_MAX_PARAMETERS]}{cut}"
        yield f"That document has the fingerprint {course.fingerprint}."
    if course.model:
        yield f"The agent named its model as {json.dumps(course.model, ensure_ascii=False)}. That is its own word."
    for decision in course.decisions:
        signed = decision.signed
        void = "" if decision.assessment == course.assessment else " A later revision or assessment replaced that."
        yield (
            f"{_name(record, signed.person)} {_MEANINGS[signed.statement['decision']]} revision {decision.revision} "
            f"at {decision.time}, with a passkey and a role that were theirs at that time.{void}"
        )
    if course.authorized_at and course.requirement.quorums:
        seats = "; ".join(", ".join(quorum.seats) for quorum in course.requirement.quorums)
        yield f"The quorum ({seats}) was met when it was authorized at {course.authorized_at}."
    elif course.authorized_at:
        yield f"Policy authorized it at {course.authorized_at}. No person's signature was required."
    else:
        yield "It does not stand authorized."
    if course.policy:
        yield f"It was assessed under the policy {course.policy}."
    yield from _console(record)
    yield (
        f"All {proven.entries} entries are in the log {proven.checkpoint.origin}, under its checkpoint at "
        f"{proven.checkpoint.size:,} entries. The log's key attests that none was left out."
    )
    yield f"Withheld: {_counted(proven.withheld)}."
    yield f"Erased{', on the record' if proven.erased else ''}: {_counted(proven.erased)}."
    if document and document["attachments"]:
        yield "Attachments are named by their digests, and are not in the bundle."


def of_export(proven: exports.VerifiedExport) -> Iterator[str]:
    record = proven.record
    yield (
        f"All {proven.checkpoint.size:,} entries of the log {proven.checkpoint.origin} are here, in order, "
        "and match its checkpoint."
    )
    if record.lost:
        yield f"Lost in a restore, and here only as their hashes: {record.lost:,} of them."
    yield (
        f"Proposals: {record.proposals:,}, of which {len(record.courses):,} had not ended. Each followed the status "
        "table, and was authorized and sent only with its quorum met."
    )
    yield (
        f"Signatures: {record.signers.verified:,}. Each was made with a passkey and a role that were the signer's at "
        "that time."
    )
    yield from _console(record)
    yield "Withheld: nothing. Attachments are named by their digests, and are not in the export."
    yield f"Erased, on the record: {proven.erased:,} pieces of content." if proven.erased else "Erased: nothing."


def _console(record: LogVerifier) -> Iterator[str]:
    yield f"The console was set up at {record.founding['origin']}, with the RP ID {record.founding['rp_id']}."
    for lost in filter(None, record.restores):
        yield (
            f"Note: the database was restored from a backup, which may have lost entries {lost.start:,} to "
            f"{lost.stop - 1:,}. Nothing is known of what a lost entry said, or which proposal it was about."
        )
    for origin in sorted(record.signers.origins - {record.founding["origin"]}):
        yield f"Note: signatures were made at another address, {origin}."


def _name(record: LogVerifier, id: str) -> str:
    return f"{record.names[id]} ({id})" if id in record.names else id


def _counted(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {_NOUNS[format][count > 1]}" for format, count in sorted(counts.items())) or "nothing"
