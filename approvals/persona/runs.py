"""Appends steps to a run, and counts proposals against it."""

from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from approvals import refusals, text
from approvals.persona import costs, profiles, stops
from approvals.persona.models import Run, StepKey, Stop
from approvals.persona.stops import Measure, Meter
from approvals.proposals import totals
from approvals.proposals.change import Change
from audit import keys, sql
from audit.proof import canonical, kinds
from audit.proof.canonical import JSON

_MOST_PROFILES = 100
_MOST_COST = 10**18  # in millionths; the column holds little more

Name = Annotated[str, Field(min_length=1, max_length=200)]


class Profile(refusals.Schema):
    """How the agent was set up to think. Each part but the model is a digest, or the content itself."""

    model: Annotated[str, Field(max_length=200)] | None = None
    prompt: Any = None
    tools: Any = None
    context: Any = None
    memory: Any = None


class Step(Profile):
    run: Name
    progress: str | None = Field(None, max_length=2000)
    cost: Annotated[int, BeforeValidator(costs.millionths, json_schema_input_type=str | float)] | None = None


class Stopped(refusals.Conflict):
    def __init__(self, stop: Stop) -> None:
        super().__init__("stopped", f"A stop condition is reached: {stops.describe(stop)}. Stop, and tell your owner.")


class Persona(NamedTuple):
    """What the console takes from a proposal's claims."""

    run: str = ""
    profile: str = profiles.MISSING
    used: tuple[str, ...] = ()  # every profile that had a part in it
    steps: JSON | None = None  # for its fingerprint to commit to


def id_of(name: str, *, actor: str) -> str:
    return f"run-{keys.name('run', actor, name)[:24]}"


def find(name: str, *, actor: str) -> Run | None:
    for run in sql.select(Run, "WHERE id = %s", id_of(name, actor=actor)):
        run.check_seal()
        return run
    return None


def append(body: Any, *, actor: str, idempotency_key: str) -> tuple[str, bool]:
    """The run's name, and whether the step is new."""
    step = refusals.validate(Step, body)
    key, request = (
        keys.name("step", actor, idempotency_key)[:32],
        keys.name("step", canonical.digest(canonical.dumps(body))),
    )
    with Change() as change:
        sql.lock(totals.by_agent(actor))
        for earlier in sql.select(StepKey, "WHERE key = %s", key):
            if earlier.request != request:
                raise refusals.Invalid((("Idempotency-Key",), "You used this key for another step."), code="key_reused")
            return step.run, False

        take(change, run := opened(change, step.run, actor), step)
        run.save()
        change.add(StepKey(key=key, request=request))
        return step.run, True


def take(change: Change, run: Run, step: Step) -> None:
    """Counts and logs one step. The caller holds the agent's lock, and saves the run."""
    actor = run.agent
    meter = Meter(change.version, change.totals, actor, run, change.now)
    if stop := meter.reached(Measure.STEPS):
        raise Stopped(stop)
    if step.cost is None and any(stop.measure == Measure.COST for stop in meter.stops):
        raise refusals.Invalid((("cost",), "Your cost is limited, so each step has to give its own."))
    if run.cost + (step.cost or 0) >= _MOST_COST:
        raise refusals.Invalid((("cost",), "A run's cost has to stay under a trillion. Use a larger unit."))
    meter.use({Measure.STEPS: 1, Measure.COST: step.cost or 0})
    run.profile = profiles.note(actor, dict(step), change.now)
    run.profiles = sorted({*run.profiles, run.profile})
    if len(run.profiles) > _MOST_PROFILES:
        raise refusals.Invalid(
            (("prompt",), f"A run can use {_MOST_PROFILES} profiles. What varies belongs in context.")
        )
    if run.profile:
        change.totals.add(totals.of_profile(run.profile, "", "cost"), "", totals.ALWAYS, step.cost or 0)
    details = step.model_dump() | {"cost": None if step.cost is None else costs.text(step.cost)}
    run.head = change.record(
        kinds.STEPPED, actor=actor, subject=run.id, number=run.steps, previous=run.head or None, **details
    )


def locks(change: Change, claims: JSON, *, actor: str) -> list[str]:
    """What `admit` needs to be held."""
    return (
        [totals.by_agent(actor)]
        if claims.get("run") or claims.get("profile") or stops.of(change.version, actor)
        else []
    )


def check(change: Change, claims: JSON, *, actor: str) -> None:
    """Refuses a proposal whose run, or agent, has to stop."""
    if limits := stops.of(change.version, actor):
        if not claims.get("run") and any(
            stop.span == stop.Span.RUN or stop.measure != Measure.PROPOSALS for stop in limits
        ):
            raise refusals.Invalid((("run",), "Your runs are limited, so each proposal has to name its own."))
        run = find(claims["run"], actor=actor) if claims.get("run") else None
        if stop := Meter(change.version, change.totals, actor, run, change.now).reached(Measure.PROPOSALS):
            raise Stopped(stop)


def admit(change: Change, claims: JSON, *, actor: str) -> Persona:
    """Counts a proposal or a revision that `check` has passed."""
    said = claims.get("profile") or {}
    claimed = profiles.note(actor, said, change.now)
    run = opened(change, claims["run"], actor) if claims.get("run") else None
    if run or stops.of(change.version, actor):
        Meter(change.version, change.totals, actor, run, change.now).use({Measure.PROPOSALS: 1})
    if not run:
        return Persona(profile=claimed, used=(claimed,))
    run.save()
    # A prompt or tools without a model is a missing profile, not the run's: it may be just what has changed.
    profile = claimed if any(said.get(part) is not None for part in ("model", "prompt", "tools")) else run.profile
    used = tuple(sorted({*run.profiles, profile}))
    return Persona(run.id, profile, used, {"count": run.steps, "last": run.head or None})


def opened(change: Change, name: str, actor: str) -> Run:
    now = change.now
    return find(name, actor=actor) or Run(
        id=id_of(name, actor=actor), agent=actor, name=text.visible(name), began_at=now, active_at=now
    )
