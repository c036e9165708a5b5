"""Agents' owners and tokens as the log has recorded them so far."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from audit.proof import kinds, signers
from audit.proof.canonical import JSON
from audit.proof.gaps import Gap

TOKEN_KINDS = frozenset(kind.name for kind in (kinds.TOKEN_ISSUED, kinds.TOKEN_LIMITED, kinds.TOKEN_REVOKED))
KINDS = TOKEN_KINDS | {kinds.AGENT_SET.name}


@dataclass
class _Token:
    issued_by: str
    expires_at: datetime | None = None
    revoked_index: int | None = None


class AgentLog:
    """Older bundles hold no tokens, and an agent's copy no owners. What a file does not show excludes no one."""

    def __init__(self) -> None:
        self._owners: dict[str, list[str]] = {}
        self._tokens: defaultdict[str, dict[str, _Token]] = defaultdict(dict)
        self._with_hidden_tokens: set[str] = set()

    def follow(self, index: int, entry: JSON, body: JSON | None) -> None:
        kind, agent = entry["kind"], entry["subject"]
        tokens = self._tokens[agent]
        if kind == kinds.AGENT_SET.name:
            self._owners[agent] = [body["owner"]] if body else []
        elif body is None:
            self._with_hidden_tokens.add(agent)
            if kind != kinds.TOKEN_ISSUED.name:
                tokens.clear()  # it may have ended any of them
        elif kind == kinds.TOKEN_ISSUED.name:
            expires_at = body["expires_at"] and datetime.fromisoformat(body["expires_at"])
            tokens[body["token"]] = _Token(entry["actor"], expires_at)
        elif token := tokens.get(body["token"]):
            if kind == kinds.TOKEN_LIMITED.name:
                token.expires_at = datetime.fromisoformat(body["expires_at"])
            elif token.revoked_index is None:
                token.revoked_index = index

    def is_owner(self, person: str, agent: str) -> bool:
        """True also where the file does not show who the owner is."""
        return all(owner == person for owner in self._owners.get(agent, ()))

    def gaps(self, proposer: str) -> Iterator[Gap]:
        """What the file does not show of those who answer for this proposer, if it is an agent."""
        if proposer in self._owners:
            if not self._owners[proposer]:
                yield Gap.OWNER
            if not self._tokens.get(proposer) or proposer in self._with_hidden_tokens:
                yield Gap.TOKENS

    def responsible_people(self, agent: str, since_index: int, since: datetime) -> set[str]:
        """A revocation is placed by its position in the log, on which no two machines' clocks can disagree."""
        tokens = [
            signers.AgentToken(token.issued_by, token.expires_at)
            for token in self._tokens.get(agent, {}).values()
            if token.revoked_index is None or token.revoked_index > since_index
        ]
        return signers.responsible_people(self._owners.get(agent, ()), tokens, since)
