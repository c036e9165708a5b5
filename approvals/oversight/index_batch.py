"""What a stretch of the log adds to the search index and the tallies."""

from dataclasses import dataclass, field
from datetime import datetime

import orjson

from approvals.actions import money
from approvals.oversight import daily_counts, search_terms
from approvals.oversight.models import Enclosure
from approvals.policy.verdicts import NOT_EVALUABLE
from approvals.proposals.models import CONSOLE, DRILL
from audit import keys, sql
from audit.content import Contents
from audit.proof import content_reader, kinds, statuses
from audit.proof.canonical import JSON
from audit.proof.statuses import Status

FILING = (kinds.SUBMITTED.name, kinds.REVISED.name, kinds.INFORMED.name)

_MAX_TERMS = 4000  # of one proposal, however often it is revised: PostgreSQL keeps at most 1 MB of them
_READ = {*FILING, kinds.REASSESSED.name, kinds.APPROVED.name}
_ANSWERS = (Status.AUTHORIZED, Status.UNFUNDED, Status.REJECTED, Status.CHANGES_REQUESTED)

_SAVE = f"""
    INSERT INTO oversight_case AS t (position, proposal, status, amount, submitted_at, asked_at, terms)
    SELECT position, proposal, status, amount, submitted_at, asked_at, array_to_tsvector(terms)
    FROM json_to_recordset(%s) AS new(
        position bigint, proposal text, status text, amount numeric,
        submitted_at timestamptz, asked_at timestamptz, terms text[]
    )
    ON CONFLICT (proposal) DO UPDATE SET status = excluded.status, amount = excluded.amount,
        asked_at = excluded.asked_at,
        terms = CASE WHEN length(t.terms) < {_MAX_TERMS} OR length(excluded.terms) < 2
            THEN t.terms || excluded.terms ELSE t.terms END
"""


def upload_key(uploader: str, file: JSON) -> str:
    return keys.stable_id("upload", uploader, file["name"], file["digest"])[:32]


@dataclass
class _Case:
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
        self._signed, self._tallies, self._contents = signed, daily_counts.DailyCounts(), Contents()
        self._enclosures: list[Enclosure] = []
        found = sql.rows(
            "SELECT id, proposer, executor, p.amount, currency, reference, summary, coalesce(c.status, p.status),"
            " p.submitted_at, asked_at, position FROM unnest(%s::text[]) s(subject),"
            " LATERAL (SELECT * FROM proposals_proposal WHERE id = subject LIMIT 1) p"
            " LEFT JOIN LATERAL (SELECT * FROM oversight_case WHERE proposal = subject LIMIT 1) c ON true",
            list({entry["subject"] for _, entry, _ in entries}),
        )
        self._cases = {id: _Case(*columns) for id, *columns in found}
        self._fetch([entry for _, entry, _ in entries if entry["kind"] in _READ])
        for index, entry, time in entries:
            if entry["kind"] == kinds.REFUSED_AUTHORITY.name:
                self._tallies.add(time, daily_counts.CLAIMS, entry["actor"])
            elif case := self._cases.get(entry["subject"]):
                self._follow(case, index, entry, time)

    def save(self) -> None:
        cases = [
            {
                "position": case.position,
                "proposal": id,
                "status": case.status,
                "amount": case.amount and money.decimal_text(case.amount, case.currency),
                "submitted_at": case.submitted_at,
                "asked_at": case.asked_at,
                "terms": sorted(case.terms)[:_MAX_TERMS],
            }
            for id, case in self._cases.items()
            if case.position is not None
        ]
        sql.rows(_SAVE, sql.as_json(cases))
        Enclosure.objects.bulk_create(self._enclosures, ignore_conflicts=True)
        self._tallies.save()

    def _read(self, digest: str | None) -> JSON:
        """Empty if it was erased."""
        return self._contents.json(digest, of=digest) if digest and digest in self._contents.found else {}

    def _fetch(self, entries: list[JSON]) -> None:
        self._contents.fetch(entry["body"] for entry in entries)
        bodies = [(entry["kind"], body) for entry in entries if (body := self._read(entry["body"]))]
        self._contents.fetch(
            digest for kind, body in bodies for digest, _ in content_reader.referenced_by_entry(kind, body)
        )
        documents = [self._read(body["fingerprint"]) for kind, body in bodies if kind in FILING]
        self._contents.fetch(document["claims"] for document in documents if document)

    def _follow(self, case: _Case, index: int, entry: JSON, time: datetime) -> None:
        name, actor, body = entry["kind"], entry["actor"], self._read(entry["body"])
        status = kinds.KINDS[name].status if name in kinds.KINDS else None
        # What a drill does goes into tallies that no one saves.
        counts = daily_counts.DailyCounts() if case.proposer == DRILL else self._tallies
        if name in FILING and body:
            self._file(case, index, entry["subject"], body)
        if name in content_reader.DECISIONS:
            case.terms.add(search_terms.PERSON + actor)
            counts.add(time, daily_counts.SIGNED, f"{content_reader.DECISIONS[name]} {actor}")
            if body and self._is_hasty(case, actor, body["signature"], time):
                case.terms.add(search_terms.FLAG + search_terms.HASTY)
                counts.add(time, daily_counts.HASTY, actor)
        if status == Status.PROPOSAL:
            case.asked_at = time
            for check in self._read(body.get("assessment")).get("checks", ()):
                if check["outcome"] == NOT_EVALUABLE:
                    case.terms.add(search_terms.FLAG + search_terms.NOT_EVALUABLE)
                    counts.add(time, daily_counts.NOT_EVALUABLE, check["rule"])
        if status:
            self._move(case, entry, status, time, daily_counts.DailyCounts() if case.executor == CONSOLE else counts)

    def _file(self, case: _Case, index: int, id: str, body: JSON) -> None:
        case.position = index if case.position is None else case.position
        who = search_terms.PERSON if case.executor == CONSOLE else search_terms.AGENT
        case.terms |= {
            who + case.proposer,
            search_terms.FINGERPRINT + id,
            search_terms.FINGERPRINT + body["fingerprint"][7:],
        }
        if document := self._read(body["fingerprint"]):
            summary = "" if case.executor == CONSOLE else case.summary  # which names people, who may be erased
            case.terms |= search_terms.of_revision(document, self._read(document["claims"]), summary)
            self._enclosures += [
                Enclosure(digest=file["digest"], upload=upload_key(case.proposer, file), proposal=id)
                for file in document["attachments"]
            ]

    def _move(self, case: _Case, entry: JSON, status: Status, time: datetime, counts: daily_counts.DailyCounts) -> None:
        if entry["kind"] == kinds.SUBMITTED.name:
            counts.add(time, daily_counts.PROPOSED)
        if status in _ANSWERS and case.asked_at:
            if entry["actor"] == kinds.POLICY:
                case.terms.add(search_terms.FLAG + search_terms.BY_POLICY)
            else:
                counts.add(time, daily_counts.DECIDED_IN, daily_counts.duration_class(time - case.asked_at))
            case.asked_at = None
        if status == Status.AUTHORIZED:
            counts.add(time, daily_counts.AUTHORIZED, entry["actor"])
        elif status in statuses.FINAL and status != Status.INFORMATION:
            case.terms |= search_terms.of_text(search_terms.WORD, case.reference)
            counts.add(time, daily_counts.ENDED, status.value)
            if status == Status.SUCCEEDED and case.amount:
                counts.add(time, daily_counts.PAID, case.currency, case.amount)
        case.status = status.value

    def _is_hasty(self, case: _Case, person: str, signature: str, time: datetime) -> bool:
        last = self._signed.get(person, {})
        if last.get("signature") != signature:
            statement = orjson.loads(self._read(signature).get("statement", '{"items": []}'))
            now = {"signature": signature, "at": time.isoformat(), "items": len(statement["items"])}
            last = self._signed[person] = now | {"before": last.get("at")}
        since_last = time - datetime.fromisoformat(last["before"]) if last["before"] else None
        return daily_counts.is_hasty(time, asked_at=case.asked_at or time, since_last=since_last, items=last["items"])
