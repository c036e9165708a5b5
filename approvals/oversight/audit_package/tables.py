"""The rows of an audit package's tables of authority, changes and exceptions."""

import difflib
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import batched

from approvals.identity.directory import Directory
from approvals.identity.models import Passkey
from approvals.oversight import daily_counts, exports, proposal_rows, search, search_terms
from approvals.oversight.historical_approvers import DayHistory
from approvals.permissions.models import Permission
from approvals.policy import store
from approvals.policy.models import Adoption
from approvals.proposals.queries import proposals_by_id
from audit import timeline
from audit.content import Contents
from audit.proof import canonical, kinds
from audit.proof.canonical import JSON
from audit.proof.signers import Period
from audit.seals import intact

ROLE_COLUMNS = ("person", "name", "role", "standing_in_for", "since", "until")
PASSKEY_COLUMNS = ("person", "name", "passkey", "device_bound", "since", "until")
APPROVER_COLUMNS = ("policy", "action", "when", "needs", "role", "person", "name", "since", "until")
AGENT_COLUMNS = ("agent", "name", "could_not_approve")
PERMISSION_COLUMNS = ("id", "proposer", "summary", "approved_by", "since", "until")
POLICY_COLUMNS = ("version", "policy", "adopted_at", "file")
EVENT_COLUMNS = ("index", "time", "kind", "actor", "subject", "sentence", "details")

_BY_HAND = (kinds.SETTLED_BY_PEOPLE, kinds.CONTRADICTION_CLOSED, kinds.FILE_GIVEN_UP, kinds.ERASED)
_SETTINGS = (
    *("policy.", "budget.", "payee.set", "payees.", "role.", "stand_in.", "person.added", "passkey.added"),
    *("passkey.revoked", "token.", "agent.set", "agent.retired", "agent.registered", "agent.stop_set"),
    *("agent.qualified", "agent.disqualified", "time_zone.", "console.", "permission.", "webhook.", "reader."),
    *("record.held", "record.released", "record.retention_set", "drills.set"),
)
_FLAGS = {
    search_terms.WARNED: "Authorized with a warning",
    search_terms.NOT_EVALUABLE: "Authorized, and a check could not run",
    search_terms.HASTY: "Authorized, and approved too fast to read",
}


class History:
    def __init__(self, directory: Directory, start: datetime, end: datetime) -> None:
        self._directory, self._start, self._end = directory, start, end
        self._approvers = DayHistory(directory, start, end)

    def _span(self, period: Period[datetime]) -> JSON | None:
        """None if it lies outside the period."""
        if period.since >= self._end or not period.lasts_until(self._start):
            return None
        return {"since": _time(period.since), "until": _time(period.until)}

    def _who(self, id: str) -> JSON:
        return {"person": id, "name": self._directory.name_of(id)}

    def roles(self) -> Iterator[JSON]:
        for person in self._directory.people.values():
            held = [(role, "", period) for role, period in person.history.roles]
            for each in person.history.stands_in:
                held += [(role, self._directory.name_of(each.absent.id), each.period) for role in each.roles]
            for role, absent, period in held:
                if span := self._span(period):
                    yield self._who(person.id) | span | {"role": role, "standing_in_for": absent}

    def passkeys(self) -> Iterator[JSON]:
        for key in intact(Passkey.objects.order_by("added_at")):
            if span := self._span(Period(key.added_at, key.revoked_at)):
                yield self._who(key.person_id) | span | {"passkey": key.id, "device_bound": key.device_bound}

    def approvers(self) -> Iterator[JSON]:
        """An empty `since` or `until` stands for all the time that the policy was in force in the period."""
        for period in self._approvers.policy_periods():
            for rule in period.rules:
                row = dict.fromkeys(APPROVER_COLUMNS) | {"policy": period.policy, "action": rule.action}
                row |= {"when": rule.when, "needs": rule.needs}
                if not rule.holders:
                    yield row
                for role, tenures in rule.holders.items():
                    if not tenures:
                        yield row | {"role": role}
                    for each in tenures:
                        span = {"since": _time(each.since), "until": _time(each.until)}
                        yield row | self._who(each.person) | span | {"role": role}

    def agents(self) -> Iterator[JSON]:
        name_of = self._directory.name_of
        for agent, people in self._approvers.excluded().items():
            yield {"agent": agent, "name": name_of(agent), "could_not_approve": "; ".join(sorted(map(name_of, people)))}

    def permissions(self) -> Iterator[JSON]:
        found = Permission.objects.filter(ends_at__gte=self._start, starts_at__lt=self._end).order_by("starts_at")
        for batch in batched(found.iterator(exports.BATCH_SIZE), exports.BATCH_SIZE, strict=False):
            spans = {each.id: self._span(Period(each.starts_at, each.revoked_at or each.ends_at)) for each in batch}
            for row in proposal_rows.of(proposals_by_id(list(spans)), self._directory):
                if span := spans[row["id"]]:
                    yield row | span

    def _adoptions(self) -> list[Adoption]:
        """The one in force at the start, and each since."""
        adoptions = intact(Adoption.objects.filter(adopted_at__lt=self._end).order_by("number"))
        earlier = sum(each.adopted_at < self._start for each in adoptions)
        return adoptions[max(earlier - 1, 0) :]

    def policy_versions(self) -> Iterator[JSON]:
        for each in self._adoptions():
            row = {"version": each.number, "policy": each.policy, "adopted_at": _time(each.adopted_at)}
            yield row | {"file": f"{each.number}.yaml"}

    def policy_files(self) -> Iterator[tuple[str, str]]:
        """The name and text of each version, and of its difference from the one before."""
        before = None
        for adoption in self._adoptions():
            name, source = f"{adoption.number}.yaml", Contents().json(adoption.policy, of=store.SUBJECT)["source"]
            yield name, source
            if before:
                lines = difflib.unified_diff(before[1].splitlines(), source.splitlines(), before[0], name, lineterm="")
                yield f"{adoption.number}.diff", "".join(f"{line}\n" for line in lines)
            before = name, source

    def changes_of_settings(self) -> Iterator[JSON]:
        return self._events([name for name in kinds.KINDS if name.startswith(_SETTINGS)])

    def exceptions(self) -> Iterator[JSON]:
        return self._events([name for name, kind in kinds.KINDS.items() if kind.notable or kind in _BY_HAND])

    def _events(self, named: Collection[str]) -> Iterator[JSON]:
        before = None
        while events := timeline.newest(
            exports.BATCH_SIZE, before=before, named=named, start=self._start, end=self._end
        ):
            before = events[-1].id
            yield from map(self._event, events)

    def _event(self, event: timeline.Event) -> JSON:
        name_of = self._directory.name_of
        return {
            "index": event.index,
            "time": _time(event.time),
            "kind": event.kind.name,
            "actor": event.actor,
            "subject": event.subject,
            "sentence": "".join(words + name_of(value) for words, _, value in event.sentence()),
            "details": event.details,
        }


def exceptional_proposals(
    population: search.Query, directory: Directory, on_batch: Callable[[], None]
) -> Iterator[JSON]:
    """A row for each exception. `on_batch` is called also where a batch has none."""
    for flag, exception in _FLAGS.items():
        for rows in proposal_rows.matching(replace(population, flag=flag, counted=daily_counts.AUTHORIZED), directory):
            yield from ({"exception": exception} | row for row in rows)
    for rows in proposal_rows.matching(population, directory):
        on_batch()
        for row in rows:
            found = {
                "A signature is void": any(each["meaning"] == "void" for each in row["signatures"]),
                "Money came back": row["returned_amount"],
                "Another amount was debited": row["paid_amount"] not in (None, row["amount"]),
            }
            yield from ({"exception": exception} | row for exception, holds in found.items() if holds)


def _time(moment: datetime | None) -> str | None:
    return canonical.timestamp(moment) if moment else None
