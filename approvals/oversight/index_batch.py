"""What a stretch of the log adds to the search index and the daily counts."""

from dataclasses import dataclass, field
from datetime import datetime

import orjson

from approvals.actions import money
from approvals.identity import time_zone
from approvals.oversight import daily_counts, search_terms
from approvals.oversight.models import ProposalAttachment
from approvals.oversight.queries import index as queries
from approvals.policy.verdicts import NOT_EVALUABLE
from approvals.proposals import money_moved
from approvals.proposals.models import CONSOLE, DRILL
from audit import keys
from audit.content import Contents
from audit.proof import content_reader, kinds, statuses
from audit.proof.canonical import JSON
from audit.proof.statuses import Status

SUBMISSIONS = (kinds.SUBMITTED.name, kinds.REVISED.name, kinds.INFORMED.name)

_KINDS_WITH_CONTENT = {*SUBMISSIONS, kinds.REASSESSED.name, kinds.APPROVED.name}
_DECIDED = (Status.AUTHORIZED, Status.UNFUNDED, Status.REJECTED, Status.CHANGES_REQUESTED)


def upload_key(uploader: str, file: JSON) -> str:
    return keys.stable_id("upload", uploader, file["name"], file["digest"])[:32]


@dataclass
class IndexedProposal:
    """A proposal as the index has it so far, with the terms that this batch adds."""

    proposer: str
    executor: str
    amount: int | None
    currency: str
    reference: str
    summary: str
    status: str
    submitted_at: datetime
    asked_at: datetime | None
    position: int | None
    terms: set[str] = field(default_factory=set)


class IndexBatch:
    def __init__(self, entries: list[tuple[int, JSON, datetime]], signed: JSON) -> None:
        self._zone = time_zone.current()
        self._last_signatures, self._counts, self._contents = signed, daily_counts.DailyCounts(self._zone), Contents()
        self._attachments: list[ProposalAttachment] = []
        found = queries.proposals_as_indexed({entry["subject"] for _, entry, _ in entries})
        self._proposals = {id: IndexedProposal(*columns) for id, *columns in found}
        self._fetch([entry for _, entry, _ in entries if entry["kind"] in _KINDS_WITH_CONTENT])
        for index, entry, time in entries:
            if entry["kind"] == kinds.REFUSED_AUTHORITY.name:
                self._counts.add(time, daily_counts.CLAIMS, entry["actor"])
            elif proposal := self._proposals.get(entry["subject"]):
                self._index_entry(proposal, index, entry, time)

    def save(self) -> None:
        search_entries = [
            {
                "position": proposal.position,
                "proposal": id,
                "status": proposal.status,
                "amount": proposal.amount and money.decimal_text(proposal.amount, proposal.currency),
                "submitted_at": proposal.submitted_at,
                "asked_at": proposal.asked_at,
                "terms": sorted(proposal.terms)[: queries.MAX_TERMS],
            }
            for id, proposal in self._proposals.items()
            if proposal.position is not None
        ]
        queries.save_search_entries(search_entries)
        ProposalAttachment.objects.bulk_create(self._attachments, ignore_conflicts=True)
        self._counts.save()

    def _read(self, digest: str | None) -> JSON:
        """Empty if it was erased."""
        return self._contents.json(digest, of=digest) if digest and digest in self._contents.found else {}

    def _fetch(self, entries: list[JSON]) -> None:
        self._contents.fetch(entry["body"] for entry in entries)
        bodies = [(entry["kind"], body) for entry in entries if (body := self._read(entry["body"]))]
        self._contents.fetch(
            digest for kind, body in bodies for digest, _ in content_reader.referenced_by_entry(kind, body)
        )
        documents = [self._read(body["fingerprint"]) for kind, body in bodies if kind in SUBMISSIONS]
        self._contents.fetch(document["claims"] for document in documents if document)

    def _index_entry(self, proposal: IndexedProposal, index: int, entry: JSON, time: datetime) -> None:
        name, actor, body = entry["kind"], entry["actor"], self._read(entry["body"])
        status = kinds.KINDS[name].status if name in kinds.KINDS else None
        # What a drill does goes into daily counts that no one saves.
        counts = daily_counts.DailyCounts(self._zone) if proposal.proposer == DRILL else self._counts
        if name in SUBMISSIONS and body:
            self._index_revision(proposal, index, entry["subject"], body)
        if name in content_reader.DECISIONS:
            proposal.terms.add(search_terms.PERSON + actor)
            counts.add(time, daily_counts.SIGNED, f"{content_reader.DECISIONS[name]} {actor}")
            if body and self._is_hasty(proposal, actor, body["signature"], time):
                proposal.terms.add(search_terms.FLAG + search_terms.HASTY)
                counts.add(time, daily_counts.HASTY, actor)
        if status == Status.PROPOSAL:
            proposal.asked_at = time
            for check in self._read(body.get("assessment")).get("checks", ()):
                if check["outcome"] == NOT_EVALUABLE:
                    proposal.terms.add(search_terms.FLAG + search_terms.NOT_EVALUABLE)
                    counts.add(time, daily_counts.NOT_EVALUABLE, check["rule"])
        if status:
            if proposal.executor == CONSOLE:  # the figures of proposals leave out changes to the console
                counts = daily_counts.DailyCounts(self._zone)
            self._index_status(proposal, entry, status, time, counts)

    def _index_revision(self, proposal: IndexedProposal, index: int, id: str, body: JSON) -> None:
        proposal.position = index if proposal.position is None else proposal.position
        who = search_terms.PERSON if proposal.executor == CONSOLE else search_terms.AGENT
        proposal.terms |= {
            who + proposal.proposer,
            search_terms.FINGERPRINT + id,
            search_terms.FINGERPRINT + body["fingerprint"].removeprefix("sha256:"),
        }
        if document := self._read(body["fingerprint"]):
            summary = "" if proposal.executor == CONSOLE else proposal.summary  # which names people, who may be erased
            proposal.terms |= search_terms.of_revision(document, self._read(document["claims"]), summary)
            self._attachments += [
                ProposalAttachment(digest=file["digest"], upload=upload_key(proposal.proposer, file), proposal=id)
                for file in document["attachments"]
            ]

    def _index_status(
        self, proposal: IndexedProposal, entry: JSON, status: Status, time: datetime, counts: daily_counts.DailyCounts
    ) -> None:
        if entry["kind"] == kinds.SUBMITTED.name:
            counts.add(time, daily_counts.PROPOSED)
        if status in _DECIDED and proposal.asked_at:
            if entry["actor"] == kinds.POLICY:
                proposal.terms.add(search_terms.FLAG + search_terms.BY_POLICY)
            else:
                counts.add(time, daily_counts.DECIDED_IN, daily_counts.duration_class(time - proposal.asked_at))
            proposal.asked_at = None
        if status == Status.AUTHORIZED:
            counts.add(time, daily_counts.AUTHORIZED, entry["actor"])
        elif status in statuses.FINAL and status != Status.INFORMATION:
            proposal.terms |= search_terms.of_text(search_terms.WORD, proposal.reference)
            counts.add(time, daily_counts.ENDED, status.value)
            if money_moved.is_certain(status) and proposal.amount:
                counts.add(time, daily_counts.PAID, proposal.currency, proposal.amount)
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
