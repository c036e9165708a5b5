"""What a stretch of the log adds to the search index and the daily counts."""

from dataclasses import dataclass
from datetime import date, datetime
from itertools import batched
from zoneinfo import ZoneInfo

import orjson

from approvals.actions import accounts, money
from approvals.execution import paid
from approvals.identity import time_zone
from approvals.oversight import daily_counts, search_terms
from approvals.oversight.models import ProposalAttachment
from approvals.oversight.queries import index as queries
from approvals.persona import profiles
from approvals.policy.verdicts import NOT_EVALUABLE, SATISFIED
from approvals.proposals.models import CONSOLE, DRILL
from approvals.proposals.queries import proposals_by_id
from audit import keys
from audit.content import SmallContents
from audit.proof import content_reader, kinds, statuses
from audit.proof.canonical import JSON
from audit.proof.statuses import Status

SUBMISSIONS = (kinds.SUBMITTED.name, kinds.REVISED.name, kinds.INFORMED.name)

_KINDS_WITH_CONTENT = {*SUBMISSIONS, kinds.REASSESSED.name, kinds.APPROVED.name}
_DECIDED = (Status.AUTHORIZED, Status.UNFUNDED, Status.REJECTED, Status.CHANGES_REQUESTED)
_REFUSED = (Status.REJECTED, Status.DENIED)
# After these, the bookings of a whole SEPA file may read differently, with no entry about each transfer.
_REBOOKING = (kinds.REPORT_UPLOADED.name, kinds.SETTLED_BY_PEOPLE.name, kinds.FILE_GIVEN_UP.name)
_REBOOKED_AT_ONCE = 500


def upload_key(uploader: str, file: JSON) -> str:
    return keys.stable_id("upload", uploader, file["name"], file["digest"])[:32]


@dataclass
class IndexedProposal:
    """A proposal as the index has it so far."""

    terms: set[str]
    proposer: str
    action: str
    account: str
    amount: int | None
    currency: str
    reference: str
    summary: str
    profile: str
    sent_at: datetime | None
    status: str
    submitted_at: datetime
    asked_at: datetime | None
    position: int | None
    decided_on: date | None
    debited: int
    returned: int
    paid_on: date | None
    returned_on: date | None

    @property
    def changes_console(self) -> bool:
        return self.action.startswith(f"{CONSOLE}.")

    def as_row(self, id: str) -> JSON:
        copied = ("position", "status", "currency", "submitted_at", "asked_at", "decided_on")
        row = {name: getattr(self, name) for name in (*copied, "debited", "returned", "paid_on", "returned_on")}
        amount = self.amount and money.decimal_text(self.amount, self.currency)
        return row | {"proposal": id, "amount": amount, "terms": search_terms.within_limit(self.terms)}


def _load(ids: set[str]) -> dict[str, IndexedProposal]:
    found = queries.proposals_as_indexed(ids)
    return {id: IndexedProposal(set(terms or ()), *columns) for id, terms, *columns in found}


class IndexBatch:
    def __init__(self, entries: list[tuple[int, JSON, datetime]], signed: JSON, zone: ZoneInfo) -> None:
        self._zone, self._last_signatures = zone, signed
        self._counts, self._contents = daily_counts.DailyCounts(zone), SmallContents()
        self._read = self._contents.json_or_empty
        self._attachments: list[ProposalAttachment] = []
        self._proposals = _load({entry["subject"] for _, entry, _ in entries})
        self._models = profiles.models_of([each.profile for each in self._proposals.values()])
        self._rebooking = {entry["subject"] for _, entry, _ in entries if entry["kind"] in _REBOOKING}
        self._fetch([entry for _, entry, _ in entries if entry["kind"] in _KINDS_WITH_CONTENT])
        for index, entry, time in entries:
            if entry["kind"] == kinds.REFUSED_AUTHORITY.name:
                self._counts.add(time, daily_counts.CLAIMS, entry["actor"])
            elif proposal := self._proposals.get(entry["subject"]):
                self._index_entry(proposal, index, entry, time)

    def save(self) -> None:
        self._save(self._proposals)
        for ids in batched(paid.transfers_affected_by(self._rebooking), _REBOOKED_AT_ONCE, strict=False):
            self._save(_load(set(ids)))
        ProposalAttachment.objects.bulk_create(self._attachments, ignore_conflicts=True)
        self._counts.save()

    def _save(self, proposals: dict[str, IndexedProposal]) -> None:
        placed = {id: each for id, each in proposals.items() if each.position is not None}
        if sent := [id for id, each in placed.items() if each.amount and each.sent_at]:
            for id, amounts in paid.amounts_paid(proposals_by_id(sent)).items():
                self._set_paid(placed[id], amounts)
        queries.save_search_entries([each.as_row(id) for id, each in placed.items()])

    def _set_paid(self, proposal: IndexedProposal, amounts: paid.Paid) -> None:
        for day, amount in ((proposal.paid_on, -proposal.debited), (amounts.paid_on, amounts.debited)):
            if day:
                self._counts.add_on(day, daily_counts.PAID, proposal.currency, amount)
        proposal.debited, proposal.paid_on = amounts.debited, amounts.paid_on
        proposal.returned, proposal.returned_on = amounts.returned, amounts.returned_on

    def _fetch(self, entries: list[JSON]) -> None:
        self._contents.fetch(entry["body"] for entry in entries)
        bodies = [(entry["kind"], body) for entry in entries if (body := self._read(entry["body"]))]
        self._contents.fetch(
            digest for kind, body in bodies for digest, _ in content_reader.referenced_by_entry(kind, body)
        )
        documents = self._contents.small_json(body["fingerprint"] for kind, body in bodies if kind in SUBMISSIONS)
        self._contents.fetch(document["claims"] for document in documents)

    def _count(self, proposal: IndexedProposal, name: str, key: str = "") -> None:
        term = search_terms.COUNTED + daily_counts.label(name, key)
        if proposal.proposer != DRILL and not proposal.changes_console and term not in proposal.terms:
            proposal.terms.add(term)
            self._counts.add(proposal.submitted_at, name, key)

    def _index_entry(self, proposal: IndexedProposal, index: int, entry: JSON, time: datetime) -> None:
        name, actor = entry["kind"], entry["actor"]
        body = self._read(entry["body"]) if name in _KINDS_WITH_CONTENT else {}
        status = kinds.KINDS[name].status if name in kinds.KINDS else None
        if name in SUBMISSIONS and body:
            self._index_revision(proposal, index, entry["subject"], body)
        if name in content_reader.DECISIONS:
            proposal.terms.add(search_terms.PERSON + actor)
            marks = [(daily_counts.REVIEWED, ""), (daily_counts.SIGNED, content_reader.DECISIONS[name])]
            if body and self._is_hasty(proposal, actor, body["signature"], time):
                proposal.terms.add(search_terms.FLAG + search_terms.HASTY)
                marks.append((daily_counts.HASTY, ""))
            for figure, key in marks:  # for all reviewers together, and for this one
                self._count(proposal, figure, key)
                self._count(proposal, figure, f"{key} {actor}".strip())
        if status == Status.PROPOSAL:
            proposal.asked_at, proposal.decided_on = time, None
            if assessment := self._read(body.get("assessment")):
                self._index_checks(proposal, assessment["checks"])
        if status:
            self._index_status(proposal, entry, status, time)

    def _index_checks(self, proposal: IndexedProposal, checks: list[JSON]) -> None:
        proposal.terms.discard(search_terms.FLAG + search_terms.WARNED)
        for check in checks:
            if check["effect"] == "warn" and check["outcome"] != SATISFIED:
                proposal.terms.add(search_terms.FLAG + search_terms.WARNED)
            if check["outcome"] == NOT_EVALUABLE:
                proposal.terms.add(search_terms.FLAG + search_terms.NOT_EVALUABLE)
                self._count(proposal, daily_counts.NOT_EVALUABLE)
                self._count(proposal, daily_counts.NOT_EVALUABLE, check["rule"])

    def _index_revision(self, proposal: IndexedProposal, index: int, id: str, body: JSON) -> None:
        proposal.position = index if proposal.position is None else proposal.position
        who = search_terms.PERSON if proposal.changes_console else search_terms.AGENT
        proposal.terms = search_terms.outliving_a_revision(proposal.terms) | {
            who + proposal.proposer,
            search_terms.ACTION + proposal.action,
            search_terms.FINGERPRINT + id,
            search_terms.FINGERPRINT + body["fingerprint"].removeprefix("sha256:"),
        }
        if proposal.currency:
            proposal.terms.add(search_terms.CURRENCY + proposal.currency)
            proposal.terms.add(search_terms.FROM_ACCOUNT + accounts.key_prefix(proposal.account))
        if document := self._read(body["fingerprint"]):
            summary = "" if proposal.changes_console else proposal.summary  # which names people, who may be erased
            model = self._models.get(proposal.profile, "")
            proposal.terms |= search_terms.of_revision(document, self._read(document["claims"]), summary, model)
            self._attachments += [
                ProposalAttachment(digest=file["digest"], upload=upload_key(proposal.proposer, file), proposal=id)
                for file in document["attachments"]
            ]

    def _index_status(self, proposal: IndexedProposal, entry: JSON, status: Status, time: datetime) -> None:
        if entry["kind"] == kinds.SUBMITTED.name:
            self._count(proposal, daily_counts.PROPOSED)
        if status in _REFUSED or (status in _DECIDED and proposal.asked_at):
            proposal.decided_on = time_zone.day_of(time, self._zone)
        if status in _DECIDED and proposal.asked_at:
            if entry["actor"] == kinds.POLICY:
                proposal.terms.add(search_terms.FLAG + search_terms.BY_POLICY)
            else:
                self._count(proposal, daily_counts.DECIDED_IN, daily_counts.duration_class(time - proposal.asked_at))
            proposal.asked_at = None
        if status == Status.AUTHORIZED:
            self._count(proposal, daily_counts.AUTHORIZED)
            if entry["actor"] == kinds.POLICY:
                self._count(proposal, daily_counts.AUTHORIZED, kinds.POLICY)
        elif status in statuses.FINAL and status != Status.INFORMATION:
            proposal.terms |= search_terms.of_text(search_terms.WORD, proposal.reference)
            self._count(proposal, daily_counts.ENDED, status.value)
        proposal.status = status.value

    def _is_hasty(self, proposal: IndexedProposal, person: str, signature: str, time: datetime) -> bool:
        last = self._last_signatures.get(person, {})
        if last.get("signature") != signature:
            statement = orjson.loads(self._read(signature).get("statement", '{"items": []}'))
            now = {"signature": signature, "at": time.isoformat(), "items": len(statement["items"])}
            last = self._last_signatures[person] = now | {"before": last.get("at")}
        since_last = time - datetime.fromisoformat(last["before"]) if last["before"] else None
        asked_at = proposal.asked_at or time
        return daily_counts.is_hasty(time, asked_at=asked_at, since_last=since_last, items=last["items"])
