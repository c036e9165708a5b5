"""Simulates the demo's past month, with the console's own functions and under a clock that is set back."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from unittest import mock

import orjson
from django.conf import settings
from django.utils import timezone

from approvals.actions.transfer import Transfer
from approvals.demo import examples
from approvals.demo.config import BANK
from approvals.demo.former_reviewers import FormerReviewer
from approvals.demo.ledger import Ledger
from approvals.execution import dispatch, gate
from approvals.execution.executors import config
from approvals.execution.executors.base import Answer, Order, Outcome
from approvals.identity import authority
from approvals.intake import attachments, submit
from approvals.proposals import expiry
from approvals.proposals.models import Proposal
from audit.proof.canonical import JSON


class Clock:
    def __init__(self, ago: timedelta) -> None:
        self.ago = ago

    def now(self) -> datetime:
        return datetime.now(UTC) - self.ago

    def wait(self, minutes: int) -> None:
        self.ago -= timedelta(minutes=minutes)


@contextmanager
def a_month_ago() -> Iterator[Clock]:
    """For the process that seeds the demo, and no other."""
    clock = Clock(timedelta(days=31))
    with mock.patch.object(timezone, "now", clock.now):
        yield clock


def create(agent: str, clock: Clock) -> None:
    if settings.SANDBOX_BANK:  # no past is made up for somebody's own bank
        _simulate_month(agent, clock)
    clock.ago = timedelta()
    _propose(agent, examples.waiting())


def _simulate_month(agent: str, clock: Clock) -> None:
    first, second = FormerReviewer("Former reviewer 1"), FormerReviewer("Former reviewer 2")
    ledger, executor = Ledger(settings.DATA_DIR / "bank.sqlite3"), config.load()[BANK]
    for number, day in enumerate(examples.PAST):
        clock.ago = timedelta(days=day.ago, hours=3, minutes=number * 37 % 150)
        expiry.expire_overdue()
        proposals = _propose(agent, day.proposed)
        clock.wait(minutes=9 + number * 13 % 40)
        if day.decision:
            one, other = (first, second) if number % 2 else (second, first)
            one.sign(day.decision, proposals, day.comment)
            if large := list(Proposal.objects.filter(id__in=[each.id for each in proposals], status="proposal")):
                clock.wait(minutes=21)
                other.sign(day.decision, large)
        calls, _ = dispatch.start_first_attempts(BANK, executor, 100)
        dispatch.record_answers([(call, _pay(ledger, call.order)) for call in calls])
        for proposal in proposals:
            if day.decision == "approve" and not proposal.executor:
                gate.claim(proposal.id, actor=agent, idempotency_key=proposal.id)
                gate.report(proposal.id, gate.Report.model_validate({"status": "succeeded"}), actor=agent)
    first.leave()
    second.leave()


def _propose(agent: str, bodies: list[JSON]) -> list[Proposal]:
    requests, version = [], authority.version()
    for body in bodies:
        files = body.get("attachments", {}).items()
        ids = [attachments.upload(raw, actor=agent, name=name, media_type="application/pdf").id for name, raw in files]
        key = f"example-{secrets.token_hex(8)}"
        requests.append(
            submit.SubmitRequest(body | {"attachments": ids}, actor=agent, idempotency_key=key, version=version)
        )
    proposals = []
    for result in submit.submit_all(submit.fetch_facts(requests)):
        if isinstance(result, Exception):
            raise result
        proposals.append(result.proposal)
    return proposals


def _pay(ledger: Ledger, order: Order) -> Answer:
    """Books the order in the sandbox bank's own ledger, and answers as the bank would have."""
    transfer = orjson.loads(order.document)["parameters"]
    declined = "The payee's account is closed." if "[decline]" in transfer["reference"] else ""
    ledger.book(order.key, order.fingerprint, Transfer().payment(transfer), declined=declined)
    if "[silent]" in transfer["reference"] or not (payment := ledger.find(order.key)):
        return Answer(Outcome.UNKNOWN, "The connection broke before the service had answered.")
    return Answer(Outcome(payment["status"]), payment["detail"], f"SBX-{payment['number']:06}")
