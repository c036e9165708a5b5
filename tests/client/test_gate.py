import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import partial, wraps

import httpx
import pydantic
import pytest
from django.conf import settings

import countersign as cs
from approvals.identity import directory, freezes
from countersign import Client, Status, gate
from tests.client.support import act, die_after_acting, fresh, in_new_process, run_example
from tests.support.application import transport


def keyed(key, function=act, **options):
    return gate(name="scale", key=lambda *_: key, **options)(function)


def approved(countersign, key):
    with pytest.raises(cs.Pending) as pending:
        keyed(key, timeout=0)("billing", 3)
    countersign.approve(pending.value.proposal)
    return pending.value.proposal


def test_the_quick_start(countersign, capsys):
    [done] = run_example(countersign, "decorator")
    assert (done.status, done.summary) == (Status.SUCCEEDED, 'deploy(service="billing", version="latest")')
    assert capsys.readouterr().out == "Deploying billing latest\n"


def test_every_argument_is_shown_and_arrives_as_it_was(countersign):
    @dataclass
    class Line:
        amount: Decimal

    class Order(pydantic.BaseModel):
        note: str = pydantic.Field(exclude=True)

    class Shop:
        @gate(omit=["connection"])
        async def order(self, lines, /, *rest, connection, due=date(2027, 1, 9), **extra):
            return lines, rest, connection, due, extra

    lines, connection, shown = [Line(Decimal("1.10"))], object(), []

    def judge(parameters):
        shown.append(parameters["arguments"])
        lines.append("slipped in while the reviewer reads")
        return True

    with countersign.reviewing(judge):
        got = asyncio.run(Shop().order(lines, 2**60, 1.0, connection=connection, order=Order(note="hidden")))
    assert got == (lines[:1], (2**60, 1.0), connection, date(2027, 1, 9), {"order": Order(note="hidden")})
    rest, extra = [str(2**60), 1], {"order": {"note": "hidden"}}
    assert shown == [{"lines": [{"amount": "1.10"}], "rest": rest, "due": "2027-01-09", "extra": extra}]


@pytest.mark.parametrize("value", [object(), {1: "a", "1": "b"}, pydantic.SecretStr("a")])
def test_what_cannot_be_shown_is_not_proposed(countersign, value):
    with pytest.raises(TypeError, match=r"arguments\.replicas"):
        gate(act)("billing", value)
    assert countersign.waiting(0) == []


@pytest.mark.parametrize(
    ("end", "error"),
    [
        (lambda console, proposal: None, cs.Pending),
        (lambda console, proposal: console.reject(proposal), cs.Rejected),
        (lambda console, proposal: console.request_changes(proposal, comment="Fewer."), cs.ChangesRequested),
        (lambda console, proposal: console.client.withdraw(proposal), cs.Withdrawn),
    ],
)
def test_each_ending_has_its_own_exception(countersign, effects, end, error):
    scale = keyed(fresh(), timeout=0.05)
    with pytest.raises(cs.Pending) as pending:
        scale("billing", 3)
    end(countersign, pending.value.proposal)
    with pytest.raises(error):
        scale("billing", 3)
    assert effects() == []


def test_an_expiry_is_no_rejection(countersign):
    with pytest.raises(cs.Expired):
        gate(details={"expires_in": 1})(act)("billing", 3)


def test_ten_racing_replays_run_it_once(countersign, effects):
    scale = keyed(fresh())
    with countersign.reviewing() as seen, ThreadPoolExecutor(10) as pool:
        errors = [call.exception() for call in [pool.submit(scale, "billing", 3) for _ in range(10)]]
    assert (len(seen), errors.count(None), effects()) == (1, 1, ["billing 3"])
    assert {type(error) for error in errors if error} <= {cs.AlreadyDone, cs.OutcomeUnknown}
    with pytest.raises(cs.Refused, match="key_reused"):
        scale("billing", 30)


def test_after_a_crash_it_is_not_run_again(countersign, effects):
    approved(countersign, key := fresh())
    in_new_process(die_after_acting, key, status=9)
    with pytest.raises(cs.OutcomeUnknown):
        keyed(key)("billing", 3)
    assert effects() == ["billing 3"]


@pytest.mark.parametrize(("raised", "replayed"), [(ValueError, cs.Failed), (TimeoutError, cs.OutcomeUnknown)])
def test_only_a_declared_exception_is_a_failure(countersign, raised, replayed):
    def fail(service, replicas):
        raise raised

    approved(countersign, key := fresh())
    for error in (raised, replayed):
        with pytest.raises(error):
            keyed(key, fail, fails_on=(ValueError,))("billing", 3)


def test_a_lost_report_does_not_hide_the_result(countersign, effects, relay, caplog):
    approved(countersign, key := fresh())
    relay.meddle = lambda path, body: None if path.endswith("/outcome") else body
    with Client(relay.url, patience=0) as client:
        assert keyed(key, client=client)("billing", 3) == "Scaled billing"
    assert "could not be reported" in caplog.text


@pytest.mark.parametrize(("tool", "done"), [("scale", ["billing Decimal('2')"]), ("delete", [])])
def test_a_revision_runs_as_approved_or_not_at_all(countersign, effects, tool, done):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(keyed(fresh()), "billing", Decimal(30))
        [proposal] = countersign.waiting()
        revision = {"tool": tool, "arguments": {"service": "billing", "replicas": "2"}}
        countersign.approve(countersign.client.revise(proposal, "tool.call", revision))
    assert effects() == done
    assert isinstance(running.exception(), type(None) if done else cs.Mismatch)
    assert countersign.client.get(proposal).status == (Status.SUCCEEDED if done else Status.FAILED)


@pytest.mark.parametrize("omit", ["service", ["servce"]])
def test_omit_hides_only_what_it_names(omit):
    with pytest.raises(TypeError, match="omit"):
        gate(omit=omit)(act)


def test_what_would_act_later_is_never_reported_as_done(countersign, effects):
    async def later(service, replicas):
        act(service, replicas)

    def hidden(service, replicas):
        return later(service, replicas)

    proposal = approved(countersign, key := fresh())
    with pytest.raises(TypeError, match="coroutine"):
        keyed(key, hidden)("billing", 3)
    assert (countersign.client.get(proposal).status, effects()) == (Status.EXECUTING, [])
    for function in (wraps(later)(hidden), contextmanager(lambda: (yield))):
        with pytest.raises(TypeError, match=r"async def|generator"):
            gate(function)


def test_a_context_names_the_run_and_a_later_run_takes_the_work_up(countersign, effects):
    first, second, key = fresh(), fresh(), fresh()
    with cs.context(run=first), cs.context(rationale="The queue is long."):
        approved(countersign, key)
    with cs.context(run=second):
        keyed(key)("billing", 3)
    approved(countersign, fresh())
    assert ([countersign.client.run(run)["proposals"] for run in (first, second)], effects()) == ([1, 0], ["billing 3"])


@pytest.fixture
def in_process(console, monkeypatch):
    """For tests that change the console's set-up, which the shared one must keep."""
    monkeypatch.setenv("COUNTERSIGN_URL", settings.ORIGIN)
    monkeypatch.setenv("COUNTERSIGN_TOKEN", console.agent.token)
    monkeypatch.setattr(httpx, "Client", partial(httpx.Client, transport=transport))
    return console


def test_a_freeze_holds_it_back_and_is_no_rejection(in_process, effects):
    scale = keyed(fresh(), timeout=0)
    with pytest.raises(cs.Pending) as pending:
        scale("billing", 3)
    in_process.reviewer.approve(pending.value.proposal.reply)
    in_process.change(freezes.freeze, reason="Odd invoices")
    with pytest.raises(cs.Pending):
        scale("billing", 3)
    assert effects() == []
    in_process.change(freezes.lift, directory.current().freezes[0].id)
    assert scale("billing", 3) == "Scaled billing"


def test_a_denial_says_why(in_process):
    in_process.add_rules('  - {name: never, title: No tools, actions: [tool.call], check: "false", otherwise: deny}')
    with pytest.raises(cs.Denied, match="Policy does not allow"):
        gate(act)("billing", 3)
