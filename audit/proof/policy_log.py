"""The policy in force as the log has recorded it so far, to which each assessment is held."""

from collections import Counter
from functools import partial

import orjson

from audit.proof import formats, kinds, targets, times
from audit.proof.canonical import JSON
from audit.proof.checkers import Checker
from audit.proof.content_reader import ContentReader, VerificationError
from audit.proof.gaps import Gap
from audit.proof.interpreter import Interpreter
from audit.proof.lifecycle import ProposalHistory


class PolicyLog:
    def __init__(self, interpreter: Interpreter, checker: Checker, gaps: Counter[Gap]) -> None:
        self._interpreter, self._checker, self._gaps = interpreter, checker, gaps
        self._in_force: str | None = None  # None where the file does not show it
        self._source: str | None = None
        self._adopted_at = ""
        self.replayed = 0

    def adopt(self, entry: JSON, body: JSON | None, contents: ContentReader) -> None:
        self._in_force, self._adopted_at = body["policy"] if body else None, entry["time"]
        self._source = _source_of(body["policy"], contents) if body else None

    def check(
        self, index: int, entry: JSON, history: ProposalHistory, assessment: JSON | None, contents: ContentReader
    ) -> None:
        """For an entry that has just given the proposal this assessment, which is None if withheld or erased."""
        is_first = entry["kind"] != kinds.REASSESSED.name
        earlier_policy, document = history.policy, history.document
        history.policy, history.is_replayed = assessment["policy"] if assessment else None, False
        if document and document["action"].startswith(f"{targets.CONSOLE}."):
            if document["target"]["executor"] != targets.CONSOLE or not history.requirement.quorums:
                raise VerificationError("A change to the console needs a signature, and has no other executor.")
            self._gaps[Gap.CONSOLE_CHANGE] += 1
            return
        if not assessment or not document:
            self._gaps[Gap.REQUIREMENT] += 1
            return
        # After a restore, a proposal goes back to review under the policy that it had.
        if is_first or assessment["policy"] != earlier_policy:
            history.policy_source = self._source_in_force(entry, assessment["policy"], contents)
        if history.policy_source is None:
            self._gaps[Gap.REQUIREMENT] += 1
            return
        raws = orjson.dumps(document), orjson.dumps(assessment)
        replay = partial(self._interpreter.replay, history.policy_source, *raws, is_first)
        self._checker.run(index, replay, size=sum(map(len, raws)))
        history.is_replayed = True
        self.replayed += 1

    def _source_in_force(self, entry: JSON, policy: str, contents: ContentReader) -> str | None:
        if not self._in_force:
            self._gaps[Gap.ADOPTION] += 1
            return _source_of(policy, contents)
        if policy != self._in_force:
            raise VerificationError("It was assessed under another policy than the one in force.")
        if times.is_late(self._adopted_at, entry["time"]):
            raise VerificationError("It is dated before its policy was adopted.")
        return self._source


def _source_of(digest: str, contents: ContentReader) -> str | None:
    """None once erased. An agent's copy withholds a policy, but then also all that would lead here."""
    policy = contents.read(digest, formats.POLICY)
    if not policy and not contents.is_erased(digest):
        raise VerificationError("The policy was left out, and the proof needs it.")
    return policy["source"] if policy else None
