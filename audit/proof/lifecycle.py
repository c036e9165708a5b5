"""Checks one proposal's entries against the status table, what was signed, the quorum and each other's times."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from audit.proof import content_reader, formats, kinds, signers, statuses, targets, times
from audit.proof.agent_log import AgentLog
from audit.proof.canonical import JSON
from audit.proof.content_reader import ContentReader, VerificationError
from audit.proof.gaps import Gap
from audit.proof.quorum import OWNER, Requirement
from audit.proof.signer_log import VerifiedSignature
from audit.proof.signers import Signature, Signer, SigningRules
from audit.proof.statuses import Status

OPENING = frozenset({kinds.SUBMITTED.name, kinds.INFORMED.name})


class Decision(NamedTuple):
    time: str
    revision: int
    choice: str
    digest: str
    signed: VerifiedSignature | None  # None once erased
    signature: Signature[int]
    was_barred: bool  # when it was signed, which a later change of owner does not mend


@dataclass
class ProposalHistory:
    id: str
    proposer: str
    status: Status
    agents: AgentLog
    gaps: Counter[Gap]  # of the whole file
    has_known_proposer: bool  # an agent or a person that the log had added by then
    revision: int = 0
    revised_index: int = 0
    revised_at: str = ""
    fingerprint: str = ""
    assessment: str = ""
    owner: str = ""
    document: JSON | None = None  # None once erased
    model: str | None = None  # as the agent claims
    claims: JSON | None = None
    policy: str | None = None  # None where the assessment is not at hand
    policy_source: str | None = None
    is_replayed: bool = False  # whether the requirement has been held to the policy
    is_denied: bool = False  # by a check in its assessment
    checks: list[JSON] = field(default_factory=list)  # as far as the file shows them
    permission: str = ""  # the standing permission that stands in for its signatures
    last_time: str = ""
    requirement: Requirement = field(default_factory=Requirement)
    decisions: list[Decision] = field(default_factory=list)
    authorized_at: str | None = None
    cited: list[str] = field(default_factory=list)  # the signatures that the authorization names
    _final_rules: SigningRules[int] | None = None

    def signing_rules(self, as_of: int | None = None) -> SigningRules[int]:
        """As they are now or, once it has been sent or has ended, as they were then."""
        if self._final_rules:
            return self._final_rules
        revised_at = datetime.fromisoformat(self.revised_at)
        responsible = self.agents.responsible_people(self.proposer, self.revised_index, revised_at)
        owns = self.agents.is_owner(self.owner, self.proposer)
        excluded = signers.excluded_people(self.requirement, self.proposer, self.owner, responsible, still_owns=owns)
        return SigningRules(self.assessment, self.requirement, excluded, as_of, self.owner)

    def check_time(self, time: str) -> None:
        if self.last_time and datetime.fromisoformat(time) < datetime.fromisoformat(self.last_time):
            if times.is_late(self.last_time, time):
                raise VerificationError(f"It is dated {time}, though it follows an entry of {self.last_time}.")
            self.gaps[Gap.CLOCKS] += 1
        else:
            self.last_time = time

    def revise(self, index: int, entry: JSON, body: JSON, contents: ContentReader, console: str) -> None:
        if entry["actor"] != self.proposer:
            raise VerificationError("Someone other than its proposer revised the proposal.")
        self.revision += 1
        self.revised_index, self.revised_at = index, entry["time"]
        self.fingerprint, self.owner, self.model = body["fingerprint"], body.get("owner", ""), None
        if "owner" in body and not self.agents.is_owner(self.owner, self.proposer):
            raise VerificationError("It names another owner than the agent had at that time.")
        document = self.document = contents.read(self.fingerprint, formats.DOCUMENT)
        if document:
            named = document["console"], document["proposal"], document["revision"], document["proposer"]
            if named != (console, self.id, self.revision, self.proposer):
                raise VerificationError("The document names another console, proposal, revision or proposer.")
            self.claims = contents.read(document["claims"], formats.CLAIMS)
            self.model = (self.claims or {}).get("profile", {}).get("model")
        elif not contents.is_erased(self.fingerprint):
            raise VerificationError("The document was left out, and the proof needs it.")

    def assess(self, entry: JSON, body: JSON, contents: ContentReader) -> JSON | None:
        """Returns the assessment, unless it is withheld or erased."""
        self.assessment, self.requirement = body["assessment"], Requirement.from_json(body["requirement"])
        if self.requirement.proposer_signs and self.document and not self.document["action"].startswith("console."):
            raise VerificationError("Only a change to the console may be signed by its own proposer.")
        if OWNER in self.requirement.seats and self.document and not signers.admits_owner(self.document):
            raise VerificationError("An agent's owner may confirm only a gate-mode tool call that is no payment.")
        assessment = contents.read(self.assessment, formats.ASSESSMENT)
        if assessment and (assessment["fingerprint"], assessment["requirement"]) != (
            self.fingerprint,
            body["requirement"],
        ):
            raise VerificationError(
                "The assessment is of another document, or has another requirement than the log says."
            )
        if assessment and (
            times.is_late(entry["time"], assessment["at"]) or times.is_late(assessment["at"], entry["time"])
        ):
            raise VerificationError(f"It is dated {entry['time']}, but its assessment was made at {assessment['at']}.")
        self.is_denied = bool(assessment and any(check["effect"] == "deny" for check in assessment["checks"]))
        self.checks = assessment["checks"] if assessment else []
        return assessment

    def check_refers_to_current(self, body: JSON) -> None:
        named = body.get("fingerprint", self.fingerprint), body.get("assessment", self.assessment)
        if named != (self.fingerprint, self.assessment):
            raise VerificationError("It names another document or assessment than the proposal had at that time.")

    def decide(
        self, index: int, entry: JSON, digest: str, signed: VerifiedSignature | None, signer: Signer[int]
    ) -> None:
        choice = content_reader.DECISIONS[entry["kind"]]
        approves = choice == "approve"
        if signed:
            self._check_statement(entry, choice, signed)
            signature = Signature(
                signer,
                signed.passkey,
                signed.device_bound,
                index,
                self.assessment,
                approves,
                signed.confirmed_by_browser,
            )
        elif approves:  # how it was made is gone, and is taken on trust
            self.gaps[Gap.SIGNATURE] += 1
            signature = Signature(signer, None, True, index, self.assessment, approves, confirmed_by_browser=True)
        else:
            raise VerificationError("The signature was left out.")
        if (signed and not signer.has_passkey(signed.passkey)) or not signer.seats(index):
            raise VerificationError(f"{signer.id} had no role at that time, or the passkey was revoked.")
        was_barred = approves and signer.id in self.signing_rules().excluded
        self.decisions.append(Decision(entry["time"], self.revision, choice, digest, signed, signature, was_barred))

    def _check_statement(self, entry: JSON, choice: str, signed: VerifiedSignature) -> None:
        if signed.statement["decision"] != choice:
            raise VerificationError(f"The log says {choice}, but what was signed says {signed.statement['decision']}.")
        if (self.id, self.fingerprint, self.assessment) not in signed.items:
            raise VerificationError("The signature is not over this proposal, document and assessment.")
        if times.is_late(signed.statement["expires_at"], entry["time"], plus=times.STATEMENT_LIFETIME):
            raise VerificationError("It is dated before the statement that was signed was written.")
        if times.is_late(entry["time"], signed.statement["expires_at"]):
            raise VerificationError("The statement had expired when it was used.")

    def move(self, index: int, entry: JSON, body: JSON | None, status: Status) -> None:
        if status not in statuses.MAY_BECOME.get(self.status, ()):
            raise VerificationError(f"A proposal whose status is {self.status} cannot become {status}.")
        if status not in statuses.UNSENT:
            self._final_rules = self.signing_rules(as_of=index)
        cited = body.get("signatures") if body else None
        if status in (Status.UNFUNDED, Status.AUTHORIZED, Status.EXECUTING):
            self._check_quorum(cited)
            if self.document and times.is_late(entry["time"], self.document["expires_at"]):
                raise VerificationError("The proposal had expired by then.")
            if self.is_denied:
                raise VerificationError("Policy denied it, and yet it went ahead.")
        if status == Status.EXECUTING:
            self.check_target(entry, body)
        if status == Status.AUTHORIZED:
            if not self.has_known_proposer:
                raise VerificationError("It was authorized, though its proposer is neither an agent nor a person.")
            if not self.requirement.quorums and entry["actor"] != kinds.POLICY:
                raise VerificationError("It needed no signature, and yet it is not recorded as authorized by policy.")
            if self.requirement.quorums:
                self.gaps.update(self.agents.gaps(self.proposer))
            self.authorized_at, self.cited = entry["time"], cited or []
        elif status in statuses.UNSENT:
            self.authorized_at = None
        self.status = status

    def check_target(self, entry: JSON, body: JSON | None) -> None:
        """For an entry that begins execution, or makes another attempt."""
        if entry["kind"] == kinds.CLAIMED.name and entry["actor"] != self.proposer:
            raise VerificationError("Someone other than its proposer claimed it.")
        if self.document and (message := targets.mismatch(self.document["target"], entry["kind"], body)):
            raise VerificationError(message)
        if not self.document or (not body and "executor" in kinds.KINDS[entry["kind"]].keys):
            self.gaps[Gap.EXECUTOR] += 1

    def _check_quorum(self, cited: list[str] | None) -> None:
        """`cited` is None for an entry that names no signatures."""
        approvals = [
            decision
            for decision in self.decisions
            if decision.signature.approves
            and decision.signature.assessment == self.assessment
            and (cited is None or decision.digest in cited)
        ]
        if set(cited or ()) - {approval.digest for approval in approvals}:
            raise VerificationError("It cites a signature that is not an approval of this document and assessment.")
        if self.permission:  # whose signatures the log of permissions has held to these rules
            return
        if missing := self.signing_rules().missing(each.signature for each in approvals if not each.was_barred):
            raise VerificationError(
                f"The quorum was not met. No valid signature fills the seat: {missing[0].seats[0]}."
            )
