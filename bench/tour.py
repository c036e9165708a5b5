"""One round of every request that people and programs make, about proposals drawn from the whole of a history."""

import random
import time
import uuid
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from typing import Any

import httpx
import psycopg
from django.urls import URLResolver, get_resolver, resolve
from psycopg.rows import namedtuple_row

from approvals.feed import changes
from bench import company
from bench.company import BUSY, OWNER, PAYEES, QUIET, TOOLS
from tests.support.clients import Agent, Person, ok
from tests.support.console import DEMO_POLICY
from tests.support.demo import Demo

Timed = Iterator[tuple[str, float, int]]  # what was asked, milliseconds, bytes

_OPEN = 2000  # proposals that wait, whatever the size of the history
_DRAW = """
    SELECT p.*, position, c.amount AS decimal, person, signature,
        coalesce((SELECT min(id) FROM persona_run WHERE id > 'run-' || left(p.id, 2)),
            (SELECT min(id) FROM persona_run)) AS some_run
    FROM oversight_case c JOIN proposals_proposal p ON p.id = proposal JOIN review_decision d ON d.proposal_id = p.id
    WHERE position >= %s AND proposer = %s AND p.amount > 0 ORDER BY position LIMIT 1
"""
_ONE_OF = """SELECT
    (SELECT count(*) FROM proposals_proposal) AS proposals,
    (SELECT count(*) FROM proposals_proposal WHERE status = 'proposal') AS open,
    (SELECT max(index) FROM audit_leaf) AS entries,
    (SELECT json_object_agg(name, id) FROM identity_agent) AS agents,
    (SELECT id FROM proposals_proposal WHERE action = 'tool.call' ORDER BY submitted_at LIMIT 1) AS large
"""


class Tour:
    def __init__(self, demo: Demo, passes: dict[str, str], chance: random.Random) -> None:
        self._chance, self._asked = chance, set[str]()
        self._database = psycopg.connect(passes["database"], autocommit=True, row_factory=namedtuple_row)
        [self._known] = self._database.execute(_ONE_OF).fetchall()
        self.proposals = self._known.proposals
        self._people = {name: Person(demo.client()) for name in ("reviewer", "officer", OWNER)}
        for name, person in self._people.items():
            ok(person.register(passes[name]))
        self._agents = {name: Agent(demo.client(), passes[name]) for name in (BUSY, QUIET, TOOLS, "reader")}
        self._agents["metrics"] = Agent(demo.client(), (demo.directory / "secrets/metrics").read_text().strip())
        self._agents[QUIET].propose(company.transfer(chance))
        for _ in range(self._known.open, _OPEN, 100):
            ok(self._agents[BUSY].post("/batches", self._batch(100)))

    @property
    def cast(self) -> tuple[Agent, Person]:
        return self._agents[BUSY], self._people["reviewer"]

    def round(self) -> Timed:
        position = self._chance.randrange(int(self._known.entries * 0.95))
        [old] = self._database.execute(_DRAW, [position, self._known.agents[BUSY]]).fetchall()
        yield from self._writing()
        yield from self._administering()
        for group, who, paths in [*self._reviewing(old), *self._overseeing(old), *self._following(old)]:
            http = (self._people.get(who) or self._agents[who]).http
            for name, path in paths.items():
                yield from self._time(f"{group}: {name}", partial(http.get, path))

    def routes_left_out(self) -> list[str]:
        def routes(patterns: list[Any]) -> Iterator[str]:
            for each in patterns:
                inner = routes(each.url_patterns) if isinstance(each, URLResolver) else [""]
                yield from (f"{each.pattern}{route}" for route in inner)

        return sorted({*routes(get_resolver().url_patterns)} - {resolve(path).route for path in self._asked})

    def _time(self, name: str, ask: Callable[..., httpx.Response], *arguments: Any) -> Any:
        began = time.perf_counter()
        response = ask(*arguments)
        yield name, 1000 * (time.perf_counter() - began), len(response.content)
        if response.is_error or "sign-in" in response.headers.get("Location", ""):
            raise RuntimeError(f"{name}: {response.status_code} {response.text[:500]}")
        self._asked.add(response.url.path)
        return response

    def _batch(self, count: int) -> list[dict]:
        return [company.transfer(self._chance) | {"idempotency_key": uuid.uuid4().hex} for _ in range(count)]

    def _writing(self) -> Timed:
        agent, reviewer, chance, timed = self._agents[BUSY], self._people["reviewer"], self._chance, self._time
        first = (yield from timed("API: submit", agent.send, company.transfer(chance))).json()
        first = (yield from timed("API: revise", agent.act, first, "revisions", company.transfer(chance))).json()
        yield from timed("Review: an open proposal", reviewer.get, first["review_url"])
        yield from timed("API: withdraw", agent.act, first, "withdraw")
        batch = yield from timed("API: submit 25", agent.post, "/batches", self._batch(25))
        many = [each["proposal"] for each in batch.json()["results"]]
        picks = "&".join(f"pick={each['id']}.{each['assessment'][-12:]}" for each in many)
        yield from timed("Review: 25 at once", reviewer.get, f"/batch?{picks}")
        yield from timed("Signing: finish 25", reviewer.finish, reviewer.sign("reject", *many))
        call = agent.propose(company.tool_call(chance))
        yield from timed("Signing: begin", reviewer.begin, "approve", call)
        yield from timed("Signing: finish", reviewer.finish, reviewer.sign("approve", call))
        yield from timed("Review: receipt", reviewer.get, f"/proposals/{call['id']}/receipt")
        yield from timed("API: claim", agent.act, call, "claim")
        yield from timed("API: outcome", agent.act, call, "outcome", {"status": "succeeded"})
        yield from timed("API: step", agent.post, "/steps", {"run": "tour", "progress": "Read a page"})
        yield from timed("API: dry run", agent.post, "/dry-run", company.transfer(chance))
        raw = chance.randbytes(100_000)
        file = (yield from timed("API: attach", agent.upload, raw, "a.bin", "application/octet-stream")).json()
        at = f"/proposals/{agent.propose(company.transfer(chance) | {'attachments': [file['id']]})['id']}"
        yield from timed("Review: an attachment", reviewer.get, f"{at}/attachments/0?digest={file['digest']}")
        yield from timed("Signing: sign in", reviewer.sign_in)

    def _administering(self) -> Timed:
        officer, timed = self._people["officer"], self._time
        forms = {
            "preview a policy": partial(officer.submit, "/admin/policy/preview", source=DEMO_POLICY),
            "propose a person": partial(officer.ask, "add_person", name=uuid.uuid4().hex, role="reviewer"),
            "propose a token": partial(officer.submit, "/admin/tokens", agent=self._known.agents[TOOLS]),
            "block a payee": partial(officer.ask, "set_payee", **company.stranger(self._chance), standing="blocked"),
            "be away": partial(officer.submit, "/notifications/away", first_day="2099-01-01", last_day="2099-01-02"),
            "be back": partial(officer.submit, "/notifications/back"),
        }
        for name, send in forms.items():
            yield from timed(f"Form: {name}", send)

    def _reviewing(self, old: Any) -> list[tuple[str, str, dict[str, str]]]:
        at, quiet = f"/proposals/{old.id}", self._known.agents[QUIET]
        searches = {
            "all": "",
            "search for everything": "q=example",
            "search for nothing": "q=nowhere",
            "search for a rare payee": f"q={self._chance.choice(PAYEES[1000:])['name']}",
            "search for a reference": f"q={old.reference}",
            "the quiet agent": f"agent={quiet}",
            "the quiet agent and a common word": f"agent={quiet}&q=example",
            "a rare action": "action=tool.call",
        }
        inbox = {name: f"/?{query}" for name, query in searches.items()}
        closed = searches | {"a later page": f"after={old.changed_at:%Y-%m-%dT%H:%M:%SZ}_{old.id}"}
        pages = {"an old proposal": at, "one of 1 MB": f"/proposals/{self._known.large}", "next": "/next"}
        pages |= {"document": f"{at}/document", "attachments": f"{at}/attachments"}
        pages |= {"another's receipt": f"{at}/receipts/{old.signature.partition(':')[2]}"}
        return [
            ("Inbox", "reviewer", inbox | {"all open": "/?show=open"}),
            ("Inbox, barred from almost all", OWNER, {name: inbox[name] for name in [*inbox][:3]}),
            ("Closed", "reviewer", {name: f"/?show=closed&{query}" for name, query in closed.items()}),
            ("Review", "reviewer", pages),
        ]

    def _overseeing(self, old: Any) -> list[tuple[str, str, dict[str, str]]]:
        day, model, agents = old.submitted_at.date(), self._chance.choice(company.MODELS), self._known.agents
        week = f"first={day - timedelta(days=6)}&last={day}"
        timeline = {f"show={show}": f"show={show}" for show in ("", "notable", "persona", "signatures", "execution")}
        timeline |= {"a later page": f"before={old.position}", "a week": week, "a person": f"actor={old.person}"}
        timeline |= {"what an agent never does": f"actor={old.proposer}&show=signatures"}
        timeline |= {"the worker in a week": f"actor=worker&{week}", "a proposal": f"subject={old.id}"}
        same = [
            *("", "text=invoice", "text=inv", "text=nowhere", "text=invoice matches order due", "payee=example"),
            *("iban=DE", "least=5000", "most=2", "action=tool.call", "status=rejected", "status=failed", "flag=hasty"),
            *("model=small large", "text=invoice nowhere", "text=invoice&status=failed", "text=invoice&least=20000"),
        ]
        searches = {query or "all": query for query in same} | {
            **{f"{by} in a week": f"by={by}&{week}" for by in ("decided", "paid", "returned")},
            "a later page": f"before={old.position}",
            "a reference": f"text={old.reference}",
            "the busy payee": f"iban={PAYEES[0]['iban']}",
            "a rare payee": f"payee={self._chance.choice(PAYEES[1000:])['name']}",
            "a week": week,
            "an amount": f"least={old.decimal}&most={old.decimal}",
            "the busy agent": f"agent={old.proposer}",
            "the quiet agent": f"agent={agents[QUIET]}",
            "the quiet agent and a common word": f"agent={agents[QUIET]}&text=invoice",
            "a person": f"person={old.person}",
            "a fingerprint": f"fingerprint={old.fingerprint[:19]}",
            "six filters in a week": f"text=invoice&model={model}&person={old.person}&status=rejected&least=500&{week}",
            "five filters": "text=invoice&payee=example&currency=USD&flag=hasty&status=rejected",
        }
        pages = {
            "an entry's proof": f"/timeline/entries/{old.position}",
            "case file": f"/proposals/{old.id}/case",
            "bundle": f"/proposals/{old.id}/evidence",
            "figures of 30 days": "/timeline/oversight?days=30",
            "figures of a year": "/timeline/oversight?days=364",
            "who could approve": f"/timeline/authority?day={day}",
            "a run": f"/runs/{old.some_run}",
            "the busy agent": f"/agents/{old.proposer}",
            "its set-up": f"/admin/agents/{old.proposer}",
            "a reviewer": f"/admin/people/{old.person}",
        }
        plain = ["timeline/records", "timeline/health", "execution", "execution/sepa", "notifications", "passkeys"]
        plain += [f"admin/{each}" for each in ("people", "agents", "payees", "budgets", "policy", "drills")]
        plain += ["webhooks", "freeze", "api/v1/docs", "api/v1/openapi.json"]
        return [
            ("Timeline", "officer", {name: f"/timeline?{query}" for name, query in timeline.items()}),
            ("Search", "officer", {name: f"/timeline/search?{query}" for name, query in searches.items()}),
            ("Page", "officer", pages | {each: f"/{each}" for each in plain}),
        ]

    def _following(self, old: Any) -> list[tuple[str, str, dict[str, str]]]:
        at = f"/proposals/{old.id}"
        reads = {"poll": at, "document": f"{at}/document", "evidence": f"{at}/evidence", "list": "/proposals"}
        reads |= {"list, a later page": f"/proposals?before={old.id}", "list by key": "/proposals?key=none"}
        reads |= {"list of a status that none has": "/proposals?status=failed", "documents": f"/documents?id={old.id}"}
        reads |= {"1,000 changes": f"/changes?after={changes.START}", "newest cursor": "/changes?after=now"}
        reads |= {"run": "/run?name=tour", "actions": "/actions", "webhooks": "/webhooks"}
        log = {
            "checkpoint": "/log/checkpoint",
            "consistency": f"/log/consistency?old={old.position}&new={self._known.entries}",
        }
        return [
            ("API", BUSY, {name: f"/api/v1{path}" for name, path in reads.items()}),
            ("API", QUIET, {"list, the quiet agent": "/api/v1/proposals?limit=10"}),
            ("API", TOOLS, {"a document of 1 MB": f"/api/v1/proposals/{self._known.large}/document"}),
            ("Log", "reader", log | {"200 entries": f"/log/entries?cursor={old.position}"}),
            ("Health", "metrics", {"metrics": "/metrics", "readiness": "/readyz"}),
        ]
