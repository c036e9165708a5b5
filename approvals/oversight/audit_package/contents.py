"""Writes the files of an audit package into a ZIP archive, one at a time."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from datetime import datetime, timedelta
from functools import partial
from importlib import resources
from itertools import batched
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import orjson
from django.conf import settings
from django.template.loader import render_to_string

from approvals.identity import directory, time_zone
from approvals.oversight import daily_counts, exports, indexing, proposal_rows, search
from approvals.oversight.audit_package import check, tables
from approvals.oversight.models import AuditPackage
from approvals.proposals.queries import proposals_by_id
from audit import bundle, evidence, export, keys, tree
from audit.proof import canonical
from audit.proof.canonical import JSON

type Report = Callable[[str, int, int], None]  # the step, and how much of how much is done

_CHANGING_POLICY = ("console.adopt_policy", "console.apply_setup")


def write(package: AuditPackage, file: IO[bytes], report: Report) -> None:
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        _Writer(package, archive, report).write()


class _Writer:
    def __init__(self, package: AuditPackage, archive: ZipFile, report: Report) -> None:
        self._package, self._archive, self._report = package, archive, report
        self._directory, self._zone = directory.current(), time_zone.current()
        self._start = time_zone.start_of(package.first, self._zone)
        asked_at = datetime.fromisoformat(canonical.timestamp(package.requested_at))  # as exact as the log's times
        self._end = min(time_zone.start_of(package.last + timedelta(days=1), self._zone), asked_at)
        self._population = search.Query(start=self._start, end=self._end, counted=daily_counts.PROPOSED)
        self._history = tables.History(self._directory, self._start, self._end)
        self._digests: dict[str, str] = {}
        self._rows: Counter[str] = Counter()

    def write(self) -> None:
        indexing.wait_until_complete(partial(self._report, "Waiting for the search index"))
        self._write_population_and_sample()
        self._write_authority()
        self._write_changes()
        self._write_exceptions()
        if self._package.with_log:
            with closing(export.lines()) as lines:
                self._add("log.jsonl", self._counting("The whole log", lines, tree.size()))
        self._write_instructions()

    def _write_population_and_sample(self) -> None:
        package, total = self._package, sum(each.proposals for each in search.totals(self._population))
        sample: list[str] = []

        def population() -> Iterator[JSON]:
            for rows in proposal_rows.matching(self._population, self._directory):
                sample[:] = check.draw(package.seed, [*sample, *(row["id"] for row in rows)], package.sample_size)
                yield from rows

        self._add_table("population.csv", proposal_rows.COLUMNS, population(), "The population", total)
        proposals = sorted(proposals_by_id(sample), key=lambda each: check.rank(package.seed, each.id))
        self._add_table("sample.csv", proposal_rows.COLUMNS, proposal_rows.of(proposals, self._directory), "The sample")
        for id in self._counting("The sample's bundles", sample, len(sample)):
            self._add_bundle("cases", id)

    def _write_authority(self) -> None:
        history = self._history
        for name, columns, rows in (
            ("roles", tables.ROLE_COLUMNS, history.roles()),
            ("passkeys", tables.PASSKEY_COLUMNS, history.passkeys()),
            ("approvers", tables.APPROVER_COLUMNS, history.approvers()),
            ("permissions", tables.PERMISSION_COLUMNS, history.permissions()),
            ("agents", tables.AGENT_COLUMNS, history.agents()),
        ):
            self._add_table(f"authority/{name}.csv", columns, rows, "Who held which authority")

    def _write_changes(self) -> None:
        history, step = self._history, "Changes of policy"
        self._add_table("policy/versions.csv", tables.POLICY_COLUMNS, history.policy_versions(), step)
        for name, text in history.policy_files():
            self._add(f"policy/{name}", [text.encode()])
        # One that was adopted in the period may have been proposed before it.
        for action in _CHANGING_POLICY:
            adopted = search.Query(action=action, status="succeeded", end=self._end)
            for batch in search.batches(adopted, exports.BATCH_SIZE):
                for proposal in self._counting(step, batch, len(batch)):
                    if proposal.changed_at >= self._start:
                        self._add_bundle("policy", proposal.id)
        self._add_table("settings.csv", tables.EVENT_COLUMNS, history.changes_of_settings(), "Changes of settings")

    def _write_exceptions(self) -> None:
        history, step = self._history, "Exceptions"
        self._add_table("exceptions/events.csv", tables.EVENT_COLUMNS, history.exceptions(), step)
        rows = tables.exceptional_proposals(self._population, self._directory, lambda: self._report(step, 0, 0))
        self._add_table("exceptions/proposals.csv", ("exception", *proposal_rows.COLUMNS), rows, step)

    def _write_instructions(self) -> None:
        package, key = self._package, str(keys.log_signer().verifier_key)
        parameters = {
            **{name: getattr(package, name) for name in ("first", "last", "seed", "sample_size", "with_log")},
            "console": settings.LOG_ORIGIN,
            "time_zone": self._zone.key,
            "start": canonical.timestamp(self._start),
            "end": canonical.timestamp(self._end),
            "requested_by": self._directory.name_of(package.requested_by),
            "requested_at": canonical.timestamp(package.requested_at),
        }
        self._add("parameters.json", [orjson.dumps(parameters, option=orjson.OPT_INDENT_2)])
        self._add("key.txt", [f"{key}\n".encode()])
        self._add("checkpoint.txt", [evidence.current_checkpoint()[0].encode()])
        self._add("check.py", [resources.files(__package__).joinpath("check.py").read_bytes()])
        context = parameters | {"key": key, "tables": list(self._rows.items())}
        self._add("README.html", [render_to_string("oversight/audit_readme.html", context).encode()])
        self._add("SHA256SUMS", [f"{digest}  {name}\n".encode() for name, digest in self._digests.items()])

    def _counting[Item](self, step: str, items: Iterable[Item], total: int) -> Iterator[Item]:
        self._report(step, 0, total)
        for done, item in enumerate(items):
            self._report(step, done, total)
            yield item

    def _add_table(self, name: str, columns: Sequence[str], rows: Iterable[JSON], step: str, total: int = 0) -> None:
        def batches() -> Iterator[list[JSON]]:
            self._rows[name] = 0
            for batch in batched(self._counting(step, rows, total), exports.BATCH_SIZE, strict=False):
                self._rows[name] += len(batch)
                yield list(batch)

        self._add(name, exports.as_csv(batches(), columns))

    def _add_bundle(self, folder: str, id: str) -> None:
        self._add(f"{folder}/{id}.bundle.json", [orjson.dumps(bundle.build(id), option=orjson.OPT_INDENT_2)])

    def _add(self, name: str, parts: Iterable[bytes]) -> None:
        digest, member = hashlib.sha256(), ZipInfo(name, self._package.requested_at.timetuple()[:6])
        member.compress_type, member.external_attr = ZIP_DEFLATED, 0o644 << 16
        with self._archive.open(member, "w", force_zip64=True) as file:
            for part in parts:
                digest.update(part)
                file.write(part)
        self._digests[name] = digest.hexdigest()
