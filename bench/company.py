"""The work that fills a generated history. It is skewed: one agent, one payee and one budget have most of it."""

import os
import random
from datetime import timedelta

import time_machine
from django.conf import settings
from schwifty import IBAN

from approvals.demo import seed
from approvals.execution import dispatch, gate
from approvals.execution.executors.base import Answer, Outcome
from approvals.identity import agents, authority, directory
from approvals.identity.authority import AuthorityTransaction
from approvals.identity.models import ADMINISTRATOR, COMPLIANCE, REVIEWER, TREASURER
from approvals.intake import submit
from approvals.oversight import readers
from approvals.persona import runs
from approvals.policy import budgets
from approvals.proposals.models import GATE, Proposal
from approvals.proposals.transaction import ProposalTransaction
from approvals.review import signing
from approvals.site import bootstrap
from audit.proof.kinds import CONSOLE
from tests.support.clients import Person, ok
from tests.support.console import ACCOUNT, client, executor

A_ROUND = 100  # proposals
MODELS = ["model-small-1", "model-large-2", "model-large-3"]
BUSY, QUIET, TOOLS = "busy-agent", seed.AGENT, "tools-agent"
OWNER = "Owner of the busy agent"  # a reviewer who is barred from almost all

_TRADES = ["Supplies", "Logistics", "Catering", "Hosting", "Cleaning", "Printing", "Travel", "Legal"]
PAYEES = [
    {"name": f"Example {_TRADES[n % len(_TRADES)]} {n}", "iban": str(IBAN.generate("DE", "37040044", str(n)))}
    for n in range(1, 2001)
]
_RUNS, _STEPS = 2, 195  # in a round, and in each of them
_QUIET_EVERY, _LARGE_EVERY = 50, 500  # rounds


def transfer(chance: random.Random) -> dict:
    invoice = chance.randrange(10**9)
    payee = PAYEES[0 if chance.random() < 0.6 else int(len(PAYEES) * chance.random() ** 2)]
    parameters = {"amount": f"{min(chance.lognormvariate(5, 1.2), 50_000) + 1:.2f}", "payee": payee}
    parameters |= {"currency": "EUR" if chance.random() < 0.97 else "USD", "reference": f"Invoice {invoice}"}
    return {
        "status": "proposal",
        "action": "payment.transfer",
        "parameters": parameters,
        "rationale": f"Invoice {invoice} matches order {chance.randrange(10**5)} and is due this week.",
        "profile": {"model": chance.choice(MODELS)},
    }


def stranger(chance: random.Random) -> dict:
    number = str(chance.randrange(10**9))
    return {"name": f"Example Stranger {number}", "iban": str(IBAN.generate("DE", "37040044", number))}


def tool_call(chance: random.Random, words: int = 5) -> dict:
    text = " ".join(f"w{chance.randrange(10**5):05}" for _ in range(words))
    parameters = {"tool": "write_file", "arguments": {"path": f"notes/{chance.randrange(10**9)}", "text": text}}
    return {"status": "proposal", "action": "tool.call", "parameters": parameters}


class Company:
    def __init__(self, chance: random.Random, clock: time_machine.Traveller, most_items: int, a_round: timedelta):
        self.chance, self.clock, self.most_items = chance, clock, most_items
        self.seconds_an_item = min(20, a_round.total_seconds() / A_ROUND / 4)
        seed.prepare(examples=False)
        named = {person.name: person.id for person in directory.current().people.values()}
        with AuthorityTransaction() as tx:
            owner = bootstrap.add_founder(tx, OWNER, [REVIEWER]).id
            agents.save_agent(tx, actor=CONSOLE, name=BUSY, owner=owner, actions=["payment.transfer", "tool.call"])
            agents.save_agent(tx, actor=CONSOLE, name=TOOLS, owner=owner, actions=["tool.call"])
            budgets.set_budget(tx, actor=CONSOLE, holder=ACCOUNT, currency="EUR", period="month", limit=10**12)
            links = [bootstrap.add_founder(tx, "", [REVIEWER], id=named[f"Reviewer {n}"]).link for n in (1, 2, 3)]
        self.agents = {agent.name: agent.id for agent in directory.current().agents.values()}
        self.reviewers = [Person(client()) for _ in links]
        for person, link in zip(self.reviewers, links, strict=True):
            ok(person.register(link))

    def work(self, round: int) -> None:
        """Some proposals, from submission to outcome. Only the call to the bank is left out."""
        chance = self.chance
        work = [(BUSY, transfer(chance) | {"run": self._run(f"run {round}.{n}")}) for n in range(_RUNS)]
        if round % _QUIET_EVERY == 0:
            work.append((QUIET, transfer(chance)))
        if round % 3 == 0:
            work.append((TOOLS, tool_call(chance, 140_000 if round % _LARGE_EVERY == 0 else 5)))
        work += [(BUSY, transfer(chance)) for _ in range(A_ROUND - len(work))]
        version = authority.version()
        requests = [
            submit.SubmitRequest(body, actor=self.agents[agent], idempotency_key=os.urandom(8).hex(), version=version)
            for agent, body in work
        ]
        proposals = [receipt.proposal for receipt in submit.submit_all(requests)]
        for person in chance.sample(self.reviewers, 2):
            waiting = [each for each in proposals if each.wanted]
            proposals = [each for each in proposals if not each.wanted] + self._decide(person, waiting)
        calls, _ = dispatch.start_first_attempts("bank", executor("http://localhost/never-called"), A_ROUND)
        dispatch.record_answers(
            [(call, Answer(Outcome.SUCCEEDED, "", f"B{chance.randrange(10**9)}")) for call in calls]
        )
        for each in proposals:
            if each.mode == GATE and not each.is_final:
                gate.claim(each.id, actor=each.proposer, idempotency_key=each.id)
                gate.report(each.id, gate.Report(status="succeeded"), actor=each.proposer)

    def _run(self, name: str) -> str:
        with ProposalTransaction() as tx:
            run = runs.get_or_start(tx, name, self.agents[BUSY])
            for number in range(_STEPS):
                runs.record_step(tx, run, runs.Step(run=name, progress=f"Read page {number}", cost="0.01"))
            run.save()
        return name

    def _decide(self, person: Person, todo: list[Proposal]) -> list[Proposal]:
        decided = []
        while todo:
            size = self.chance.randint(1, self.most_items)
            self.clock.shift(self.chance.expovariate(1 / (self.seconds_an_item * size)))
            items = [{"proposal": p.id, "fingerprint": p.fingerprint, "assessment": p.assessment} for p in todo[:size]]
            intent = signing.DecisionInput(decision="reject" if self.chance.random() < 0.03 else "approve", items=items)
            [(statement, options, _)] = signing.begin([signing.BeginRequest(intent, person.id)])
            decided += signing.finish([signing.SignedStatement(statement, person.passkey.get(options), person.id)])[0]
            todo = todo[size:]
        return decided


def admit_visitors() -> dict[str, str]:
    """Invitations and tokens for a tour of a history, by whose they are."""
    known, passes = directory.current(), {"database": settings.DATABASE_URL, "reader": readers.new_token()}
    owner = next(person.id for person in known.people.values() if person.name == OWNER)
    with AuthorityTransaction() as tx:
        passes["reviewer"] = bootstrap.add_founder(tx, "Visiting reviewer", [REVIEWER]).link
        passes["officer"] = bootstrap.add_founder(tx, "Visiting officer", [COMPLIANCE, ADMINISTRATOR, TREASURER]).link
        passes[OWNER] = bootstrap.add_founder(tx, "", [REVIEWER], id=owner).link
        readers.add(
            tx, actor=CONSOLE, name="Visiting reader", scope="feed", digest=agents.token_digest(passes["reader"])
        )
        for agent in known.agents.values():
            passes[agent.name] = agents.new_token()
            agents.issue_token(tx, agent.id, agents.token_digest(passes[agent.name]), actor=CONSOLE)
    return passes
