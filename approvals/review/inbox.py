"""Lists of proposals for people, a page at a time.

Whom a proposal waits for, who proposed it and the words of its summary are all terms of one text-search index.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from approvals.actions import accounts
from approvals.identity.directory import Directory, Member
from approvals.policy.visibility import Viewer
from approvals.proposals import access
from approvals.proposals.models import DRILL, Proposal
from approvals.review import approval_state, queries
from approvals.review.models import Decision
from approvals.review.queries import Condition
from audit.proof import canonical
from audit.proof.statuses import Status

Position = queries.Position

_MAX_WORDS = 8


@dataclass(frozen=True)
class Filter:
    words: str = ""
    proposer: str = ""
    action: str = ""
    drills: Sequence[str] = ()  # the ids of those that pose as this proposer's
    mentions: Sequence[str] = ()  # the ids of those that have the words elsewhere than in their summary

    def __bool__(self) -> bool:
        return bool(self.words or self.proposer or self.action)


def waiting_for(
    person: Member, directory: Directory, now: datetime, only: Filter, after: Position | None, count: int
) -> list[Proposal]:
    """What this person could sign next, most urgent first."""
    seats = " | ".join(_term(f"for {seat}") for seat in sorted(person.seats))
    terms = [f"({seats})", "!" + _term(f"not {person.id}")]
    # `barred` is as of the proposal's last change, and they may have become an owner or issued a token since.
    own_agents = [agent for agent in directory.agents if person.id in directory.responsible_people(agent, now)]
    terms += [f"(!{_term(f'by {agent}')} | {_term(f'for {person.id}')})" for agent in own_agents]
    undecided = queries.undecided_by(person.id, person.passkeys, ignored=_signed_with_lost_role(person, directory))
    undecided &= _visible_to(Viewer(person, directory))
    if borrowed := person.borrowed_seats:
        undecided &= queries.open_to_stand_in(person.own_seats, borrowed)
    return _page(queries.in_review(now, after), queries.MOST_URGENT, only, count, terms=terms, where=undecided)


def _signed_with_lost_role(person: Member, directory: Directory) -> list[Decision]:
    """Their void approvals of open proposals, if they have lost a role and been given one since."""
    periods = [*(period for _, period in person.history.roles), *(each.period for each in person.history.stands_in)]
    losses = [period.until for period in periods if period.until]
    if not losses or all(period.until or period.since < min(losses) for period in periods):
        return []
    signed = Proposal.objects.filter(
        status=Status.PROPOSAL, decision__person=person.id, decision__signed_at__lte=max(losses)
    )
    states = approval_state.load_for_record(signed, directory).values()
    return [decision for state in states for decision in state.decisions if state.void_reason(decision)]


def _visible_to(viewer: Viewer) -> Condition:
    if not viewer.hidden_actions:
        return Condition()
    return queries.not_hidden(viewer.hidden_actions, viewer.person.id, viewer.confirmable_actions)


def all_open(viewer: Viewer, only: Filter, after: Position | None, count: int) -> list[Proposal]:
    queue = queries.changed_before(after, final=False)
    return _page(queue, queries.NEWEST, only, count, terms=[], where=_visible_to(viewer))


def closed(viewer: Viewer, after: Position | None, count: int) -> list[Proposal]:
    """They grow without end, so to search them is a job for `oversight.search`."""
    return queries.first(queries.changed_before(after, final=True) & _visible_to(viewer), queries.NEWEST, count)


def with_documents_up_to(max_bytes: int, proposals: Sequence[Proposal]) -> list[Proposal]:
    """Those whose documents have at most so many bytes, found without reading any."""
    digests = [canonical.digest_bytes(proposal.fingerprint) for proposal in proposals]
    short = queries.short_contents(digests, max_bytes) if digests else set()
    return [proposal for proposal, digest in zip(proposals, digests, strict=True) if digest in short]


def _page(
    queue: Condition, order: str, only: Filter, count: int, *, terms: list[str], where: Condition
) -> list[Proposal]:
    def search(queue: Condition, only: Filter) -> list[Proposal]:
        tsquery = " & ".join([*terms, *_terms_of(only)])
        condition = where & queries.proposed_by(only.proposer, only.drills) if only.proposer else where
        return queries.first_matching(queue, order, count, tsquery=tsquery, where=condition)

    found = search(queue & queries.has_id([only.words]), Filter()) if access.is_id(only.words) else search(queue, only)
    if not only.mentions:
        return found
    found += search(queue & queries.has_id(only.mentions), replace(only, words=""))
    return queries.first(queries.has_id([proposal.id for proposal in found]), order, count)


def _terms_of(only: Filter) -> list[str]:
    words = accounts.undo_display(only.words)
    split = queries.split_words(words) if words else []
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
    if " " in text:
        text = f" {text}"
    escaped = text.replace("\\", "\\\\").replace("'", "''")
    return f"'{escaped}'"
