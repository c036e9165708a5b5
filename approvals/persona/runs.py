"""Appends steps to a run, and counts proposals against it."""

from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from approvals.core import exceptions, text, validation
from approvals.persona import costs, profiles, queries, stop_conditions
from approvals.persona.models import Run, StepKey, Stop
from approvals.persona.stop_conditions import Measure, Meter
from approvals.proposals import totals
from approvals.proposals.transaction import ProposalTransaction
from audit import keys, sql
from audit.proof import canonical, kinds
from audit.proof.canonical import JSON

_MAX_PROFILES = 100
_MAX_COST = 10**18  # in millionths; the column holds little more

Name = Annotated[str, Field(min_length=1, max_length=200)]


class ClaimedProfile(validation.StrictModel):
    """How the agent was set up to think. Each part but the model is a digest, or the content itself."""

    model: Annotated[str, Field(max_length=200)] | None = None
    prompt: Any = None
    tools: Any = None
    context: Any = None
    memory: Any = None


class Step(ClaimedProfile):
    run: Name
    progress: str | None = Field(None, max_length=2000)
    cost: Annotated[int, BeforeValidator(costs.to_millionths, json_schema_input_type=str | float)] | None = None


class Stopped(exceptions.Conflict):
    def __init__(self, stop: Stop) -> None:
        super().__init__(
            "stopped", f"A stop condition is reached: {stop_conditions.describe(stop)}. Stop, and tell your owner."
        )


class RunContext(NamedTuple):
    """What the console takes from a proposal's claims."""

    run: str = ""
    profile: str = profiles.MISSING
    used: tuple[str, ...] = ()  # every profile that had a part in it
    steps: JSON | None = None  # for its fingerprint to commit to


def id_of(name: str, *, actor: str) -> str:
    return f"run-{keys.stable_id('run', actor, name)[:24]}"


def find(name: str, *, actor: str) -> Run | None:
    if run := queries.run_by_id(id_of(name, actor=actor)):
        run.check_seal()
    return run


def append(body: Any, *, actor: str, idempotency_key: str) -> tuple[str, bool]:
    """The run's name, and whether the step is new."""
    step = validation.validate(Step, body)
    key = keys.stable_id("step", actor, idempotency_key)[:32]
    request = keys.stable_id("step", canonical.digest(canonical.dumps(body)))
    with ProposalTransaction() as tx:
        sql.lock(totals.agent_key(actor))
        if earlier := queries.step_by_key(key):
            if earlier.request != request:
                raise exceptions.InvalidInput(
                    (("Idempotency-Key",), "You used this key for another step."), code="key_reused"
                )
            return step.run, False

        run = get_or_start(tx, step.run, actor)
        record_step(tx, run, step)
        run.save()
        tx.add(StepKey(key=key, request=request))
        return step.run, True


def record_step(tx: ProposalTransaction, run: Run, step: Step) -> None:
    """Counts and logs one step. The caller holds the agent's lock, and saves the run."""
    actor = run.agent
    meter = Meter(tx.version, tx.totals, actor, run, tx.now)
    if stop := meter.reached(Measure.STEPS):
        raise Stopped(stop)
    if step.cost is None and any(stop.measure == Measure.COST for stop in meter.stops):
        raise exceptions.InvalidInput((("cost",), "Your cost is limited, so each step has to give its own."))
    if run.cost + (step.cost or 0) >= _MAX_COST:
        raise exceptions.InvalidInput((("cost",), "A run's cost has to stay under a trillion. Use a larger unit."))
    meter.use({Measure.STEPS: 1, Measure.COST: step.cost or 0})
    run.profile = profiles.get_or_create_id(actor, dict(step), tx.now)
    run.profiles = sorted({*run.profiles, run.profile})
    if len(run.profiles) > _MAX_PROFILES:
        raise exceptions.InvalidInput(
            (("prompt",), f"A run can use {_MAX_PROFILES} profiles. What varies belongs in context.")
        )
    if run.profile:
        tx.totals.add(totals.profile_key(run.profile, "", "cost"), "", totals.ALWAYS, step.cost or 0)
    details = step.model_dump() | {"cost": None if step.cost is None else costs.to_text(step.cost)}
    run.head = tx.record(
        kinds.STEP_TAKEN, actor=actor, subject=run.id, number=run.steps, previous=run.head or None, **details
    )


def lock_names(tx: ProposalTransaction, claims: JSON, *, actor: str) -> list[str]:
    """The locks that `check_stop_conditions` and `count_proposal` need."""
    if claims.get("run") or claims.get("profile") or stop_conditions.for_agent(tx.version, actor):
        return [totals.agent_key(actor)]
    return []


def check_stop_conditions(tx: ProposalTransaction, claims: JSON, *, actor: str) -> None:
    """Refuses a proposal whose run, or agent, has to stop."""
    if limits := stop_conditions.for_agent(tx.version, actor):
        if not claims.get("run") and any(
            stop.span == stop.Span.RUN or stop.measure != Measure.PROPOSALS for stop in limits
        ):
            raise exceptions.InvalidInput((("run",), "Your runs are limited, so each proposal has to name its own."))
        run = find(claims["run"], actor=actor) if claims.get("run") else None
        if stop := Meter(tx.version, tx.totals, actor, run, tx.now).reached(Measure.PROPOSALS):
            raise Stopped(stop)


def count_proposal(tx: ProposalTransaction, claims: JSON, *, actor: str) -> RunContext:
    """Counts a proposal or a revision that `check_stop_conditions` has passed."""
    given = claims.get("profile") or {}
    claimed = profiles.get_or_create_id(actor, given, tx.now)
    run = get_or_start(tx, claims["run"], actor) if claims.get("run") else None
    if run or stop_conditions.for_agent(tx.version, actor):
        Meter(tx.version, tx.totals, actor, run, tx.now).use({Measure.PROPOSALS: 1})
    if not run:
        return RunContext(profile=claimed, used=(claimed,))
    run.save()
    # A prompt or tools without a model is a missing profile, not the run's: it may be just what has changed.
    profile = claimed if any(given.get(part) is not None for part in ("model", "prompt", "tools")) else run.profile
    used = tuple(sorted({*run.profiles, profile}))
    return RunContext(run.id, profile, used, {"count": run.steps, "last": run.head or None})


def get_or_start(tx: ProposalTransaction, name: str, actor: str) -> Run:
    now = tx.now
    return find(name, actor=actor) or Run(
        id=id_of(name, actor=actor), agent=actor, name=text.escape_hidden(name), began_at=now, active_at=now
    )
