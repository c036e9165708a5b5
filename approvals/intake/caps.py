"""How much one agent may ask of the reviewers: so many requests a minute, so many proposals open."""

from datetime import datetime

from approvals.core import exceptions
from approvals.identity.models import Agent
from approvals.proposals import totals


class Caps:
    """Counts within one transaction, which holds `locks` for each agent."""

    def __init__(self, sums: totals.Totals, now: datetime) -> None:
        self._totals, self._now = sums, now
        self._open: dict[str, int] = {}

    @staticmethod
    def locks(agent: Agent) -> list[str]:
        return [totals.agent_key(agent.id)] if agent.most_a_minute or agent.most_open else []

    def admit(self, agent: Agent, *, opens: bool) -> None:
        now = self._now
        this_minute = totals.Window(totals.requests_key(agent.id), "", totals.minute_of(now))
        unsent = totals.Window(totals.open_key(agent.id), "", totals.ALWAYS)
        if agent.most_a_minute and agent.most_open:
            self._totals.fetch([this_minute, unsent])
        if agent.most_a_minute and self._totals.sum(this_minute) >= agent.most_a_minute:
            detail = f"You may submit or revise {agent.most_a_minute} times a minute. Send this again later."
            raise exceptions.TooManyRequests("too_fast", detail, retry_after=60 - now.second)
        if agent.most_open and opens:
            if agent.id not in self._open:
                self._open[agent.id] = self._totals.sum(unsent)
            if self._open[agent.id] >= agent.most_open:
                detail = f"You may have {agent.most_open} proposals open. Wait for a decision, or withdraw one."
                raise exceptions.TooManyRequests("too_many_open", detail, retry_after=60)
            self._open[agent.id] += 1
        if agent.most_a_minute:
            self._totals.add(this_minute.key, "", this_minute.start, 1)
