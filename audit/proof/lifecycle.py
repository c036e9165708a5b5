"""One proposal's way through the log, held to the rules: the status table, what was signed, and the quorum."""

from dataclasses import dataclass, field
from typing import NamedTuple

from audit.proof import content_reader, formats, kinds, signers, statuses
from audit.proof.canonical import JSON
from audit.proof.content_reader import ContentReader, VerificationError
from audit.proof.quorum import Requirement
from audit.proof.signers import SignerHistory, VerifiedSignature
from audit.proof.statuses import Status

OPENING = frozenset({kinds.SUBMITTED.name, kinds.INFORMED.name})


class Decision(NamedTuple):
    position: int  # in the log
    time: str
    revision: int
    assessment: str
    signed: VerifiedSignature


@dataclass
class ProposalHistory:
    id: str
    proposer: str
    status: Status
    revision: int = 0
    fingerprint: str = ""
    assessment: str = ""
    owner: str = ""
    document: JSON | None = None  # None once erased
    model: str | None = None  # as the agent claims
    policy: str | None = None  # None where the assessment is not at hand
    requirement: Requirement = field(default_factory=Requirement)
    decisions: list[Decision] = field(default_factory=list)
    authorized_at: str | None = None

    def file(self, entry: JSON, body: JSON, found: ContentReader, console: str) -> None:
        """Takes in a new revision."""
        if entry["actor"] != self.proposer:
            raise VerificationError("Someone other than its proposer revised the proposal.")
        self.revision += 1
        self.fingerprint, self.owner, self.model = body["fingerprint"], body.get("owner", ""), None
        document = self.document = found.read(self.fingerprint, formats.DOCUMENT)
        if document:
            named = document["console"], document["proposal"], document["revision"], document["proposer"]
            if named != (console, self.id, self.revision, self.proposer):
                raise VerificationError("The document names another console, proposal, revision or proposer.")
            claims = found.read(document["claims"], formats.CLAIMS) or {}
            self.model = claims.get("profile", {}).get("model")

    def assess(self, body: JSON, found: ContentReader) -> None:
        self.assessment, self.requirement = body["assessment"], Requirement.from_json(body["requirement"])
        if self.requirement.proposer_signs and self.document and not self.document["action"].startswith("console."):
            raise VerificationError("Only a change to the console may be signed by its own proposer.")
        assessment = found.read(self.assessment, formats.ASSESSMENT)
        self.policy = assessment["policy"] if assessment else None
        if assessment and (assessment["fingerprint"], assessment["requirement"]) != (
            self.fingerprint,
            body["requirement"],
        ):
            raise VerificationError(
                "The assessment is of another document, or has another requirement than the log says."
            )

    def check_names(self, body: JSON) -> None:
        named = body.get("fingerprint", self.fingerprint), body.get("assessment", self.assessment)
        if named != (self.fingerprint, self.assessment):
            raise VerificationError("It names another document or assessment than the proposal had at that time.")

    def decide(self, index: int, entry: JSON, signed: VerifiedSignature, people: SignerHistory) -> None:
        decision = content_reader.DECISIONS[entry["kind"]]
        if signed.statement["decision"] != decision:
            raise VerificationError(
                f"The log says {decision}, but what was signed says {signed.statement['decision']}."
            )
        if (self.id, self.fingerprint, self.assessment) not in signed.items:
            raise VerificationError("The signature is not over this proposal, document and assessment.")
        if signers.is_late(entry["time"], signed.statement["expires_at"]):
            raise VerificationError("The statement had expired when it was used.")
        if not people.seats(signed, index):
            raise VerificationError(f"{signed.person} had no role at that time, or the passkey was revoked.")
        self.decisions.append(Decision(index, entry["time"], self.revision, self.assessment, signed))

    def move(self, entry: JSON, body: JSON | None, status: Status, people: SignerHistory, owner: str | None) -> None:
        """`owner` is who answers for the proposer now."""
        if status not in statuses.MAY_BECOME.get(self.status, ()):
            raise VerificationError(f"A proposal whose status is {self.status} cannot become {status}.")
        if status in (Status.UNFUNDED, Status.AUTHORIZED, Status.EXECUTING):
            self._check_quorum(body.get("signatures") if body else None, people, owner)
            if self.document and signers.is_late(entry["time"], self.document["expires_at"]):
                raise VerificationError("The proposal had expired by then.")
        if status == Status.AUTHORIZED:
            if self.proposer == kinds.DRILL:
                raise VerificationError("A drill was authorized.")
            if not self.requirement.quorums and entry["actor"] != kinds.POLICY:
                raise VerificationError("It needed no signature, and yet it is not recorded as authorized by policy.")
            self.authorized_at = entry["time"]
        elif status in statuses.UNSENT:
            self.authorized_at = None
        self.status = status

    def _check_quorum(self, cited: list[str] | None, people: SignerHistory, owner: str | None) -> None:
        requirement = self.requirement
        barred = () if requirement.proposer_signs else (self.proposer, self.owner, owner)
        counted: dict[str, set[str]] = {}
        unseen = set(cited or ())
        for index, _, _, assessment, signed in self.decisions:
            if signed.statement["decision"] != "approve" or assessment != self.assessment:
                continue
            if cited is not None and signed.digest not in cited:
                continue
            unseen.discard(signed.digest)
            if signed.person not in barred and signed.device_bound >= requirement.device_bound:
                seats = people.seats(signed, index)
                if any(not seats.isdisjoint(quorum.seats) for quorum in requirement.quorums):
                    counted.setdefault(signed.person, seats)
        if unseen:
            raise VerificationError("It cites a signature that is not an approval of this document and assessment.")
        if missing := requirement.missing(list(counted.values())):
            raise VerificationError(
                f"The quorum was not met. No valid signature fills the seat: {missing[0].seats[0]}."
            )
