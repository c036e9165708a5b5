"""Follows entries in the order of the log. A bundle and an export are held to the same rules, here."""

from collections import Counter
from functools import cache

from audit.proof import agent_log, content_reader, formats, kinds, lifecycle, signer_log, statuses, targets
from audit.proof.canonical import JSON
from audit.proof.checkers import Checker
from audit.proof.content_reader import ContentReader, VerificationError
from audit.proof.gaps import Gap
from audit.proof.interpreter import Interpreter
from audit.proof.lifecycle import ProposalHistory
from audit.proof.notes import Checkpoint, InvalidNote, VerifierKey
from audit.proof.permission_log import PermissionLog
from audit.proof.policy_log import PolicyLog

_NEW_REVISION = lifecycle.OPENING | {kinds.REVISED.name}
ASSESSING = frozenset(kind.name for kind in (kinds.SUBMITTED, kinds.REVISED, kinds.REASSESSED))

# The proof rests on the bodies of these. They hold only ids, digests and roles, and are never withheld or erased.
ESSENTIAL = frozenset(
    {kinds.FOUNDED.name, kinds.RESTORED.name, kinds.UNFUNDED.name, kinds.AUTHORIZED.name, kinds.ERASED.name}.union(
        {kinds.KEY_ROTATED.name, kinds.COVERED.name},
        _NEW_REVISION,
        ASSESSING,
        content_reader.DECISIONS,
        signer_log.KINDS,
    )
)


def open_checkpoint(note: str, key: VerifierKey, console: str) -> Checkpoint:
    try:
        checkpoint = Checkpoint.open(note, key)
    except InvalidNote as error:
        raise VerificationError(f"The checkpoint does not hold. {error}") from None
    if console != checkpoint.origin:
        raise VerificationError("It names another console than its checkpoint does.")
    return checkpoint


class LogVerifier:
    def __init__(
        self, key: VerifierKey, interpreter: Interpreter, checker: Checker, *, keep_ended: bool = True
    ) -> None:
        """Without `keep_ended`, each proposal is dropped when it ends, so that a whole log fits in memory."""
        self._key, self._keep_ended = key, keep_ended
        self._named_key = ""
        self._agents = agent_log.AgentLog()
        self._agents_and_people: set[str] = set()
        self._unrecorded_erasures: set[int] = set()
        self.gaps: Counter[Gap] = Counter()
        self.policies = PolicyLog(interpreter, checker, self.gaps)
        self.permissions = PermissionLog(interpreter, self.gaps)
        self.signers = signer_log.SignerLog(key.name, interpreter, checker)
        self.histories: dict[str, ProposalHistory] = {}
        self.names: dict[str, str] = {}
        self.founding: JSON = {}
        self.proposals = self.lost = 0
        self.restores: list[range] = []  # where entries may have been lost
        self._missing: list[range] = []

    def follow(self, index: int, raw: bytes, contents: ContentReader) -> JSON:
        entry = content_reader.parse(raw, formats.ENTRY)
        name, subject = entry["kind"], entry["subject"]
        kind = kinds.KINDS.get(name)
        if not kind or kind.layer != entry["layer"]:
            raise VerificationError(
                f"This verifier knows no {entry['layer']} entry of the kind {name}. A newer one may."
            )
        if (name == kinds.FOUNDED.name) != (index == 0):
            raise VerificationError("The log must begin with the console's founding, and hold it once.")
        body = contents.read(entry["body"], formats.BODY, _keys_of(name))
        if body is None and name in ESSENTIAL:
            raise VerificationError(f"The body of a {name} entry was left out, and the proof needs it.")
        if name in (kinds.AGENT_SET.name, kinds.PERSON_ADDED.name):
            self._agents_and_people.add(subject)
            if body:
                self.names[subject] = body["name"]
        elif name == kinds.PERSON_CORRECTED.name and body:
            self.names[subject] = body["name"]
        if kind.status or kind is kinds.COVERED or name in targets.FURTHER_ATTEMPTS or name in content_reader.DECISIONS:
            self.signers.advance(index, entry["time"])
            self._follow_proposal(index, entry, kind, body, contents)
        elif name in agent_log.KINDS:
            self._agents.follow(index, entry, body)
        elif kind is kinds.PERMISSION_REVOKED:
            self.permissions.revoke(subject)
        elif kind is kinds.POLICY_ADOPTED:
            self.policies.adopt(entry, body, contents)
        elif body and name in signer_log.KINDS:
            self.signers.follow(index, name, subject, body)
        elif body:
            self._follow_console(name, body)
        return entry

    def check_key(self) -> None:
        if self._named_key != str(self._key):
            raise VerificationError("The console was founded with another key, or last handed its log over to another.")

    def expect_erasure(self, digest: str) -> None:
        """Content may be absent as erased only if a later entry records that."""
        self._unrecorded_erasures.add(_short(digest))

    def check_erasures(self) -> None:
        if self._unrecorded_erasures:
            raise VerificationError(
                f"The content sha256:{min(self._unrecorded_erasures):015x}… is gone, and no erasure is on the record."
            )

    def expect_restore(self, index: int) -> None:
        """An entry may be absent as lost only if a later entry records the restore that lost it."""
        start = self._missing.pop().start if self._missing and self._missing[-1].stop == index else index
        self._missing.append(range(start, index + 1))
        self.lost += 1

    def check_losses(self) -> None:
        if self._missing:
            raise VerificationError(
                f"Entry {self._missing[0].start} is gone, and no restore on the record accounts for it."
            )

    def _follow_console(self, name: str, body: JSON) -> None:
        if name == kinds.FOUNDED.name:
            self.founding, self._named_key = body, body["verifier_key"]
        elif name == kinds.KEY_ROTATED.name:
            if body["former_key"] != self._named_key:
                raise VerificationError("The log is handed over from a key that did not hold it.")
            self._named_key = body["verifier_key"]
        elif name == kinds.RESTORED.name:
            self.permissions.revoke_all()
            self.restores.append(lost := range(body["lost_from"], body["lost_to"]))
            before = (range(gap.start, min(gap.stop, lost.start)) for gap in self._missing)
            after = (range(max(gap.start, lost.stop), gap.stop) for gap in self._missing)
            self._missing = [gap for gap in (*before, *after) if gap]
        elif name == kinds.ERASED.name:
            self._unrecorded_erasures.difference_update(map(_short, body["digests"]))

    def _follow_proposal(
        self, index: int, entry: JSON, kind: kinds.Kind, body: JSON | None, contents: ContentReader
    ) -> None:
        name, id = kind.name, entry["subject"]
        history = self.histories.get(id)
        if kind.status and name in lifecycle.OPENING:
            if history:
                raise VerificationError("The proposal was submitted twice.")
            is_known = entry["actor"] in self._agents_and_people
            history = self.histories[id] = ProposalHistory(
                id, entry["actor"], kind.status, self._agents, self.gaps, is_known
            )
            self.proposals += 1
        elif not history or history.status in statuses.FINAL:
            raise VerificationError(f"The proposal {id} had not been submitted, or had ended.")
        history.check_time(entry["time"])
        if body:
            if name in _NEW_REVISION:
                history.revise(index, entry, body, contents, self._key.name)
            if name in ASSESSING:
                self.policies.check(index, entry, history, history.assess(entry, body, contents), contents)
            history.check_refers_to_current(body)
            if name in content_reader.DECISIONS:
                signed = self.signers.verify(index, body["signature"], entry["actor"], history.document, contents)
                history.decide(index, entry, body["signature"], signed, self.signers.signer(entry["actor"]))
            elif kind is kinds.COVERED:
                self.permissions.cover(history, body["permission"])
        if kind.status and name not in lifecycle.OPENING:
            self.permissions.before_move(entry, history, kind.status)
            history.move(index, entry, body, kind.status)
        elif name in targets.FURTHER_ATTEMPTS:
            if history.status in statuses.UNSENT:
                raise VerificationError("It records another attempt at a proposal that had not been sent.")
            history.check_target(entry, body)
        if not self._keep_ended and history.status in statuses.FINAL:
            del self.histories[id]


@cache
def _keys_of(kind: str) -> frozenset[str]:
    return kinds.KINDS[kind].keys | {"format", "salt"}


def _short(digest: str) -> int:
    """Sixty bits, as there may be a million of these to remember."""
    return int(digest[7:22], 16)
