"""The promises that the Python and the TypeScript client share. Each scenario runs on both."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from countersign import Client, CountersignError, gate
from tests.client.support import act, fresh, node, printed

BILLING = {"service": "billing", "replicas": 3}
DONE = "Scaled billing"


def in_python(key, given, timeout, url, patience, ending, details):
    def scale(service, replicas):
        if ending == "declared error":
            raise ValueError
        result = act(service, replicas)
        if ending == "other error":
            raise TimeoutError
        return result

    with Client(url, patience=patience) as client:
        gated = gate(
            scale, client=client, details=details, timeout=timeout, key=lambda **_: key, fails_on=(ValueError,)
        )
        try:
            return gated(**given)
        except CountersignError as error:
            return type(error).__name__
        except ValueError, TimeoutError:
            return ending


def in_typescript(**options):
    return printed(node("test/gate.ts", json.dumps(options))).strip()


@pytest.fixture(params=[in_python, in_typescript])
def call(request, countersign, effects):
    """Calls a gated function, always under one key. Gives its result, or the name of its error."""
    usual = {"key": fresh(), "given": BILLING, "timeout": 0, "url": countersign.url, "patience": 30}
    return lambda **options: request.param(**usual | {"ending": None, "details": {}} | options)


@pytest.fixture
def waiting(call, countersign):
    assert call() == "Pending"
    [proposal] = countersign.waiting()
    return proposal


@pytest.mark.parametrize(
    ("decide", "outcome"),
    [
        (lambda console, proposal: None, "Pending"),
        (lambda console, proposal: console.reject(proposal), "Rejected"),
        (lambda console, proposal: console.request_changes(proposal, comment="Fewer."), "ChangesRequested"),
        (lambda console, proposal: console.client.withdraw(proposal), "Withdrawn"),
    ],
)
def test_each_ending_has_its_own_error(call, countersign, waiting, effects, decide, outcome):
    decide(countersign, waiting)
    assert (call(timeout=0.05), effects()) == (outcome, [])


def test_an_expiry_is_no_rejection(call):
    assert call(timeout=60, details={"expires_in": 1}) == "Expired"


@pytest.mark.parametrize(
    ("ending", "status", "replayed", "done"),
    [
        (None, "succeeded", "AlreadyDone", ["billing 3"]),
        ("declared error", "failed", "Failed", []),
        ("other error", "executing", "OutcomeUnknown", ["billing 3"]),
    ],
)
def test_the_outcome_is_reported_and_never_repeated(
    call, countersign, waiting, effects, ending, status, replayed, done
):
    countersign.approve(waiting)
    assert call(ending=ending, details={"rationale": "A later run."}) == (ending or DONE)
    assert (countersign.client.get(waiting).status, call(), effects()) == (status, replayed, done)


def test_racing_replays_run_it_once(call, countersign, effects):
    with countersign.reviewing() as seen, ThreadPoolExecutor(6) as pool:
        outcomes = [*pool.map(lambda _: call(timeout=60), range(6))]
    assert (len(seen), outcomes.count(DONE), effects()) == (1, 1, ["billing 3"])
    assert set(outcomes) <= {DONE, "AlreadyDone", "OutcomeUnknown"}
    assert call(given=BILLING | {"replicas": 30}) == "Refused"


def test_lost_answers_cost_nothing(call, countersign, effects, relay):
    relay.lose_each_first_answer()
    with countersign.reviewing() as seen:
        assert call(url=relay.url, timeout=60) == DONE
    assert ([countersign.client.get(each).status for each in seen], effects()) == (["succeeded"], ["billing 3"])


@pytest.mark.parametrize(
    ("route", "answer", "outcome"),
    [
        ("/outcome", lambda body: None, DONE),
        ("/document", lambda body: body.replace(b"billing", b"bank"), "Mismatch"),
        ("/claim", lambda body: body.replace(b"billing", b"bank"), "Mismatch"),
        ("/claim", lambda body: 200, "Unreachable"),
    ],
)
def test_answers_that_were_lost_or_altered_on_the_way(
    call, countersign, waiting, effects, relay, route, answer, outcome
):
    countersign.approve(waiting)
    relay.meddle = lambda path, body: answer(body) if path.endswith(route) else body
    assert call(url=relay.url, patience=0) == outcome
    assert effects() == (["billing 3"] if outcome == DONE else [])


@pytest.mark.parametrize(
    ("tool", "outcome", "status"), [("scale", "Scaled mail", "succeeded"), ("delete", "Mismatch", "failed")]
)
def test_a_revision_runs_as_approved_or_not_at_all(call, countersign, waiting, effects, tool, outcome, status):
    revision = {"tool": tool, "arguments": {"service": "mail", "replicas": 2}}
    countersign.approve(countersign.client.revise(waiting, "tool.call", revision))
    assert (call(), countersign.client.get(waiting).status) == (outcome, status)
    assert effects() == (["mail 2"] if status == "succeeded" else [])
