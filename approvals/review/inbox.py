"""Lists of proposals for people, a page at a time, at a cost that does not grow with the length of the queue.

Whom a proposal waits for, who proposed it and the words of its summary are all terms of one text-search index.
Where most proposals match, the first few in order fill the page; where few do, the index finds them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from approvals.actions import accounts
from approvals.identity import directory
from approvals.identity.directory import Member
from approvals.proposals import access
from approvals.proposals.models import DRILL, Proposal, status_in
from approvals.review import approval_state
from audit import sql
from audit.proof import canonical
from audit.proof.statuses import FINAL, Status

Position = tuple[datetime, str]

_GLANCE = 200  # proposals that are tried in order before the index is asked
_MAX_WORDS = 8
_NEWEST = "changed_at DESC, id DESC"
_TERMS = "inbox_terms(summary, iban, reference, proposer, action, wanted, barred)"
_UNDECIDED = """NOT EXISTS (
    SELECT FROM review_decision d
    WHERE d.proposal_id = p.id AND d.assessment = p.assessment AND d.person = %s AND d.passkey = ANY(%s)
        AND d.proposal_id || d.signature <> ALL(%s)
)"""


@dataclass(frozen=True)
class Filter:
    words: str = ""
    proposer: str = ""
    action: str = ""
    drills: Sequence[str] = ()  # the ids of those that pose as this proposer's
    mentions: Sequence[str] = ()  # the ids of those that have the words elsewhere than in their summary

    def __bool__(self) -> bool:
        return bool(self.words or self.proposer or self.action)


@dataclass(frozen=True)
class _Clause:
    text: str
    parameters: Sequence[Any] = ()

    def __and__(self, other: _Clause) -> _Clause:
        return _Clause(f"{self.text} AND {other.text}", [*self.parameters, *other.parameters])


def waiting_for(person: Member, now: datetime, only: Filter, after: Position | None, count: int) -> list[Proposal]:
    """What this person could sign next, most urgent first."""
    among = _Clause("status = 'proposal' AND expires_at > %s", [now])
    if after:
        among &= _Clause("(expires_at, id) > (%s, %s)", after)
    seats = " | ".join(_term(f"for {seat}") for seat in sorted(person.seats))
    terms = [f"({seats})", "!" + _term(f"not {person.id}")]
    undecided = _Clause(_UNDECIDED, [person.id, list(person.passkeys), _signed_with_lost_role(person)])
    return _page(among, "expires_at, id", only, count, terms=terms, further=undecided)


def _signed_with_lost_role(person: Member) -> list[str]:
    """Their void approvals of open proposals, if they have lost a role and been given one since."""
    losses = [period.until for _, period in person.history.roles if period.until]
    if not losses or all(since < min(losses) for since in person.roles.values()):
        return []
    signed = Proposal.objects.filter(
        status=Status.PROPOSAL, decision__person=person.id, decision__signed_at__lte=max(losses)
    )
    states = approval_state.load_for_record(signed, directory.current()).values()
    return [
        decision.proposal_id + decision.signature
        for state in states
        for decision in state.decisions
        if state.void_reason(decision)
    ]


def all_open(only: Filter, after: Position | None, count: int) -> list[Proposal]:
    return _page(_changed_before(after, final=False), _NEWEST, only, count, terms=[], further=_Clause("true"))


def closed(after: Position | None, count: int) -> list[Proposal]:
    """They grow without end, so to search them is a job for `oversight.search`."""
    among = _changed_before(after, final=True)
    return sql.select(Proposal, f"WHERE {among.text} ORDER BY {_NEWEST} LIMIT {count:d}", *among.parameters)


def _changed_before(position: Position | None, *, final: bool) -> _Clause:
    among = _Clause(_is_final(final))
    return among & _Clause("(changed_at, id) < (%s, %s)", position) if position else among


def last_payments_to(account_keys: Sequence[str], before: Proposal, count: int) -> list[Proposal]:
    """The last payments to these accounts."""
    return sql.select(
        Proposal,
        "WHERE id IN (SELECT id FROM unnest(%s::text[]) payee, LATERAL (SELECT id FROM proposals_proposal"
        " WHERE iban = payee AND status = 'succeeded' AND amount IS NOT NULL AND id <> %s"
        f" ORDER BY changed_at DESC LIMIT {count:d}) paid) ORDER BY changed_at DESC LIMIT {count:d}",
        list(account_keys),
        before.id,
    )


def with_documents_up_to(most: int, proposals: Sequence[Proposal]) -> list[Proposal]:
    """Those whose documents have at most so many bytes, found without reading any."""
    digests = [canonical.digest_bytes(proposal.fingerprint) for proposal in proposals]
    statement = "SELECT digest FROM audit_content WHERE digest = ANY(%b) AND octet_length(raw) <= %s"
    short = {digest for (digest,) in sql.rows(statement, digests, most)} if digests else set()
    return [proposal for proposal, digest in zip(proposals, digests, strict=True) if digest in short]


def _page(
    among: _Clause, order: str, only: Filter, count: int, *, terms: list[str], further: _Clause
) -> list[Proposal]:
    found = _matching(among, order, only, count, terms=terms, further=further)
    if not only.mentions:
        return found
    among &= _Clause("id = ANY(%s)", [list(only.mentions)])
    found += _matching(among, order, replace(only, words=""), count, terms=terms, further=further)
    return sql.select(Proposal, f"WHERE id = ANY(%s) ORDER BY {order} LIMIT {count:d}", [each.id for each in found])


def _matching(
    among: _Clause, order: str, only: Filter, count: int, *, terms: list[str], further: _Clause
) -> list[Proposal]:
    if access.is_id(only.words):
        among, only = among & _Clause("id = %s", [only.words]), Filter()
    if only.proposer:
        further &= _Clause("(proposer = %s OR id = ANY(%s))", [only.proposer, list(only.drills)])
    query = " & ".join([*terms, *_terms_of(only)])
    matches = _Clause(f"{_TERMS} @@ %s::text::tsquery", [query]) if query else _Clause("true")
    first = f"SELECT * FROM proposals_proposal WHERE {among.text} ORDER BY {order}"

    def select(source: str, parameters: Sequence[Any], where: _Clause) -> list[Proposal]:
        ids = f"SELECT id FROM ({source}) p WHERE {where.text} ORDER BY {order} LIMIT {count:d}"
        return sql.select(Proposal, f"WHERE id = ANY(ARRAY({ids})) ORDER BY {order}", *parameters, *where.parameters)

    found = select(f"{first} LIMIT {max(_GLANCE, count):d}", among.parameters, matches & further)
    if len(found) == count or not query:
        return found
    if not sql.rows(f"SELECT FROM ({first} OFFSET {_GLANCE:d} LIMIT 1) beyond", *among.parameters):
        return found
    # OFFSET 0 keeps the planner from walking the whole queue in order, in the hope of an early match.
    indexed = (
        "SELECT id FROM (SELECT id, status, expires_at, changed_at FROM proposals_proposal"
        f" WHERE {_is_final(False)} AND {matches.text} OFFSET 0) matching WHERE {among.text} ORDER BY {order}"
    )
    most = _GLANCE
    while True:  # more than once only for someone who has already decided on most of the first matches
        ids = [id for (id,) in sql.rows(f"{indexed} LIMIT {most:d}", *matches.parameters, *among.parameters)]
        found = select("SELECT * FROM proposals_proposal WHERE id = ANY(%s)", [ids], further)
        if len(found) == count or len(ids) < most:
            return found
        most *= 10


def _terms_of(only: Filter) -> list[str]:
    words = accounts.undo_display(only.words)
    # The index folds and splits a summary with the same function, so the two cannot disagree.
    split = sql.rows("SELECT inbox_words(%s)", words)[0][0] if words else []
    terms = [f"{_term(word)}:*" for word in split[:_MAX_WORDS]]
    if words and not split:
        terms.append(_term("no word"))
    if only.proposer:
        terms.append(f"({_term(f'by {only.proposer}')} | {_term(f'by {DRILL}')})")
    if only.action:
        terms.append(_term(f"action {only.action}"))
    return terms


def _term(text: str) -> str:
    """What is not a word begins with a space, so that no search for a word can find it."""
    return "'{}'".format((" " * (" " in text) + text).replace("\\", "\\\\").replace("'", "''"))


def _is_final(final: bool) -> str:
    return status_in(FINAL if final else set(Status) - FINAL)
