"""Stop conditions come from outside: limits on a run, and on its agent, so that a new run evades nothing."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import cached_property

from approvals.identity import authority
from approvals.persona import costs
from approvals.persona.models import Run, Stop
from approvals.proposals import totals

Measure = Stop.Measure

_MIN_BREAK_SECONDS = 120  # a shorter pause between runs counts as work, or one-step runs would take no time


@authority.VersionCache
def _all(version: authority.Version) -> list[Stop]:
    stops = list(Stop.objects.order_by("measure", "-span"))
    for stop in stops:
        if not stop.is_intact():
            stop.limit = 0
    return stops


def for_agent(version: authority.Version, agent: str) -> list[Stop]:
    return [stop for stop in _all(version) if stop.agent == agent]


def amount(measure: str, units: int) -> int | str:
    return costs.to_text(units) if measure == Measure.COST else units


def describe(stop: Stop) -> str:
    limit = amount(stop.measure, stop.limit)
    what = f"a cost of {limit}" if stop.measure == Measure.COST else f"{limit} {stop.measure}"
    return f"{what} {Stop.Span(stop.span).label}"


class Meter:
    """How much of each of its agent's limits a run has left, at one moment."""

    def __init__(
        self, version: authority.Version, sums: totals.Totals, agent: str, run: Run | None, now: datetime
    ) -> None:
        self.stops = for_agent(version, agent)
        self._sums, self._agent, self._run, self._now = sums, agent, run, now

    def left(self, stop: Stop) -> int:
        run = self._run
        if stop.span == Stop.Span.DAY:
            start = totals.minute_of(self._now - timedelta(hours=24))
            used = self._sums.sum(totals.Window(totals.work_key(self._agent, stop.measure), "", start))
            return stop.limit - used - (self._seconds_to_charge if stop.measure == Measure.SECONDS else 0)
        if not run:
            return stop.limit
        if stop.measure == Measure.SECONDS:
            return stop.limit - int((self._now - run.began_at).total_seconds())
        return stop.limit - int(getattr(run, stop.measure))

    def reached(self, counting: str) -> Stop | None:
        """The limit that rules out one more step, or one more proposal. A run's last step may still lead to one."""
        follows_a_step = counting == Measure.PROPOSALS and bool(self._run and self._run.steps)
        for stop in self.stops:
            is_spent = stop.measure == counting or (stop.measure != Measure.PROPOSALS and not follows_a_step)
            if (left := self.left(stop)) < 0 or (is_spent and not left):
                return stop
        return None

    def use(self, used: Mapping[str, int]) -> None:
        """An agent's time is the time of its runs, from each one's first step or proposal to its last."""
        for measure, units in {**used, Measure.SECONDS: self._seconds_to_charge}.items():
            self._sums.add(totals.work_key(self._agent, measure), "", totals.minute_of(self._now), units)
        if run := self._run:
            for measure, units in used.items():
                setattr(run, measure, getattr(run, measure) + units)
            run.active_at = self._now

    @cached_property
    def _seconds_to_charge(self) -> int:
        """The time since the agent was last counted as working."""
        if (run := self._run) and (run.steps or run.proposals):
            return self._seconds_since_active(run)
        if not any(stop.measure == Measure.SECONDS and stop.span == Stop.Span.DAY for stop in self.stops):
            return 0
        previous = Run.objects.filter(agent=self._agent).order_by("-began_at").first()
        pause = self._seconds_since_active(previous) if previous else 0
        return pause if pause < _MIN_BREAK_SECONDS else 0

    def _seconds_since_active(self, run: Run) -> int:
        return max(0, int(self._now.timestamp()) - int(run.active_at.timestamp()))
