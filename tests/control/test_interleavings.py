"""Whatever the order of events, nothing executes without a valid quorum over its present fingerprint."""

import json
from collections import Counter
from datetime import timedelta

import time_machine
from django.utils import timezone
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from approvals.identity import directory, freezes, people
from approvals.proposals import expiry
from tests.support.clients import transfer
from tests.support.console import work

POLICY = """
actions: {payment.transfer: {executor: bank, account: DE02120300000000202051}}
rules: [{name: large, title: Large, check: amount < limit, limit: {EUR: LIMIT}, otherwise: escalate, require: {any: 2}}]
"""
AMOUNTS, PERSON, PROPOSAL = st.sampled_from([10, 100, 1000]), st.integers(0, 2), st.integers(0, 2)


def test_nothing_executes_without_a_valid_quorum(new_console, bank, target):
    seen = Counter()

    class Machine(RuleBasedStateMachine):
        """Keeps its own account of who signed what, from what the console answered, and trusts nothing else of it."""

        def __init__(self):
            super().__init__()
            self.travel = time_machine.travel(timezone.now())
            self.clock = self.travel.start()
            self.console = new_console()
            self.people = [self.console.reviewer, self.console.second, self.console.third]
            self.active, self.frozen = {0, 1, 2}, False
            self.proposals, self.tabs, self.sent = [], [], set()
            target.orders.clear()

        def teardown(self):
            try:
                self.dispatch()
            finally:
                self.travel.stop()

        def pick(self, number):
            return self.proposals[-1 - number % len(self.proposals)]

        def filed(self, reply, amount):
            expires = timezone.now() + timedelta(seconds=100)
            return {**reply, "amount": amount, "signers": set(), "stopped": False, "expires": expires}

        @initialize()
        def begin(self):
            """With approvals on their way, so that whatever comes next has something to spoil."""
            self.change_policy(1000)
            for who, amount in [({0}, 100), ({1}, 10), ({1, 2}, 1000)]:
                self.submit_and_approve(who, amount)

        @rule(amount=AMOUNTS)
        def submit(self, amount):
            self.proposals.append(self.filed(self.console.agent.propose(transfer(amount, expires_in=100)), amount))

        @rule(number=PROPOSAL, amount=AMOUNTS)
        def revise(self, number, amount):
            response = self.console.agent.act(self.pick(number), "revisions", transfer(amount, expires_in=100))
            if response.is_success:
                self.pick(number).update(self.filed(response.json(), amount))

        @rule(
            who=st.sets(PERSON, min_size=1),
            number=PROPOSAL,
            decision=st.sampled_from(["approve"] * 5 + ["reject"]),
            now=st.booleans(),
        )
        def sign(self, who, number, decision, now):
            proposal = self.pick(number)
            shown = self.console.agent.read(proposal)
            for each in sorted(who):
                if (begun := self.people[each].begin(decision, shown)).is_success:
                    signed = {
                        "statement": begun.json()["statement"],
                        "credential": self.people[each].passkey.get(begun.json()["options"]),
                    }
                    self.tabs.append((each, proposal, shown["fingerprint"], decision, signed))
            if now:
                self.finish_signing()

        @precondition(lambda self: self.tabs)
        @rule()
        def finish_signing(self):
            while self.tabs:
                who, proposal, fingerprint, decision, signed = self.tabs.pop()
                if self.people[who].finish(signed).is_success and fingerprint == proposal["fingerprint"]:
                    proposal["stopped"] |= decision == "reject"
                    proposal["signers"].add(who)

        @rule(who=PERSON)
        def revoke_or_restore(self, who):
            self.active ^= {who}
            self.console.change(people.set_roles, self.people[who].id, ["reviewer"] * (who in self.active))
            for proposal in self.proposals:
                proposal["signers"].discard(who)

        @rule(limit=AMOUNTS)
        def change_policy(self, limit):
            self.limit = limit
            self.console.adopt(POLICY.replace("LIMIT", str(limit)))

        @rule()
        def freeze_or_lift(self):
            if self.frozen:
                self.console.change(freezes.lift, directory.current().freezes[0].id)
            else:
                self.console.change(freezes.freeze, reason="Test")
            self.frozen = not self.frozen

        @rule(sweep=st.booleans())
        def time_passes(self, sweep):
            self.clock.shift(timedelta(seconds=60))
            if sweep:
                expiry.expire_overdue()

        @rule()
        def dispatch(self):
            waiting = sum(self.console.agent.status(each) == "authorized" for each in self.proposals)
            work(bank)
            seen.update(sent=len(target.orders), held=waiting - len(target.orders))
            while target.orders:
                headers, body = target.orders.pop()
                [proposal] = [each for each in self.proposals if each["id"] == headers["Idempotency-Key"]]
                assert json.loads(body)["fingerprint"] == proposal["fingerprint"]
                assert len(proposal["signers"] & self.active) >= (1 if proposal["amount"] < self.limit else 2)
                assert not any((self.frozen, proposal["stopped"], proposal["id"] in self.sent))
                assert timezone.now() < proposal["expires"]
                self.sent.add(proposal["id"])

        @rule(who=st.sets(PERSON, min_size=1, max_size=2), amount=AMOUNTS)
        def submit_and_approve(self, who, amount):
            self.submit(amount)
            self.sign(who, 0, "approve", now=True)

    run_state_machine_as_test(
        Machine, settings=settings(max_examples=60, stateful_step_count=12, suppress_health_check=list(HealthCheck))
    )
    assert seen["sent"] > 10 < seen["held"], seen
