"""The console in this process, as the demo seeds it: real HTTP handling, PostgreSQL and signatures."""

import base64
import copy
import re
from contextlib import contextmanager

import httpx
from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from approvals.api import replies
from approvals.control import apply_changes
from approvals.demo import policies
from approvals.execution import dispatch
from approvals.execution.executors import http
from approvals.identity import agents, authority, directory, people
from approvals.identity.authority import AuthorityTransaction
from approvals.identity.models import Agent as AgentRow
from approvals.intake import submit
from approvals.persona import profiles
from approvals.persona.models import Profile
from approvals.policy import store
from approvals.proposals.models import Proposal
from approvals.site import bootstrap
from audit import timeline
from audit.proof.kinds import CONSOLE
from countersign.testing.passkey import DEVICE_BOUND
from tests.support.application import transport
from tests.support.clients import Agent, Person, ok

SECRET = "whsec_" + base64.b64encode(b"a secret for tests and nothing else").decode()
DEMO_POLICY = policies.STARTERS["payments"].read_text(encoding="utf-8")
ACCOUNT = "DE02120300000000202051"


def client(cookies=None):
    return httpx.Client(transport=transport, base_url=settings.ORIGIN, cookies=cookies)


class Console:
    def __init__(self, entrance, cast):
        self.entrance = entrance
        self.agent = Agent(client(), entrance["agent_token"])
        people = {name: Person(client(each.http.cookies), copy.copy(each.passkey)) for name, each in cast.items()}
        self.reviewer, self.second, self.third = (people[f"reviewer-{number}"] for number in (1, 2, 3))
        self.treasurer = people["treasurer"]
        self.compliance, self.admin, self.other_admin = people["compliance"], people["admin-1"], people["admin-2"]

    @property
    def agent_id(self):
        return AgentRow.objects.get(name="payables-agent").id

    def invite(self, *roles, name="Newcomer"):
        with AuthorityTransaction() as tx:
            return bootstrap.add_founder(tx, name, roles).link

    def add_person(self, *roles, flags=DEVICE_BOUND):
        person = Person(client())
        ok(person.register(self.invite(*roles), flags))
        return person

    def add_agent(self, *, owner=None, actions=("payment.transfer", "tool.call"), expires_at=None, **caps):
        token = agents.new_token()
        with AuthorityTransaction() as tx:
            name = people.new_id("name")
            agent = agents.save_agent(
                tx, actor=CONSOLE, name=name, owner=(owner or self.admin).id, actions=actions, **caps
            )
            agents.issue_token(tx, agent.id, agents.token_digest(token), actor=CONSOLE, expires_at=expires_at)
        return Agent(client(), token)

    def change(self, function, *arguments, **options):
        """Changes the console's set-up directly, for tests that are about something else."""
        with AuthorityTransaction() as tx:
            return function(tx, *arguments, actor=CONSOLE, **options)

    def adopt(self, source):
        self.change(store.adopt, source)

    def add_rules(self, rules):
        self.adopt(DEMO_POLICY + rules)

    def countersign(self, response, signer=None):
        """Has a second administrator sign what a form proposed, and the worker apply it."""
        proposal = proposed(response)
        (signer or self.other_admin).approve(proposal)
        apply_changes.apply_authorized()
        return Proposal.objects.get(id=proposal["id"])

    def request(self, agent, body):
        version = authority.version()
        actor = agents.authenticate(f"Bearer {agent.token}", directory.at(version)).id
        [request] = submit.fetch_facts(
            [submit.SubmitRequest(body, actor=actor, idempotency_key=agents.new_token(), version=version)]
        )
        return request

    def submit_alone(self, agent, body):
        """In a transaction of its own, as from another web process."""
        [receipt] = submit.submit_all([self.request(agent, body)])
        return replies.reply(receipt.proposal, authority.version())

    def qualify(self, claimed, agent=None):
        """Has two administrators qualify a profile."""
        profile = Profile.objects.get(id=profiles.get_or_create_id(agent or self.agent_id, claimed, timezone.now()))
        parts = {part: getattr(profile, part) for part in ("agent", "model", "prompt", "tools")}
        self.countersign(self.admin.ask("qualify_profile", profile=profile.id, basis="A test", **parts))

    def events(self, subject=None):
        return timeline.for_subject(subject["id"], 1000) if subject else timeline.newest(1000)[::-1]

    def kinds(self, subject=None):
        return [event.kind.name for event in self.events(subject)]

    def last_event(self):
        return timeline.newest(1)[0]


def proposed(response):
    """The proposal that a form led to."""
    assert response.status_code == 200, response.text
    id = re.search(r"/proposals/(\w+)", response.headers.get("HX-Redirect") or response.text)[1]
    return replies.reply(Proposal.objects.get(id=id), authority.version())


def newest_proposal():
    return replies.reply(Proposal.objects.latest("submitted_at"), authority.version())


def executor(url, **options):
    return http.HttpExecutor(http.Settings(url=url, secret=SECRET, **options))


def work(executor):
    """One round of an ExecutorPool, without its threads."""
    calls = dispatch.start_follow_ups("bank", executor, 100) + dispatch.start_first_attempts("bank", executor, 100)[0]
    dispatch.record_answers([(call, call.make(executor)) for call in calls])


@contextmanager
def intruder(*tables):
    """A cursor with the database owner's rights, which has switched off the guards of these tables."""
    with transaction.atomic(), connection.cursor() as cursor:
        for table in tables:
            cursor.execute(f"ALTER TABLE {table} DISABLE TRIGGER USER")
        yield cursor
