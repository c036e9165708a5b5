import io
import re
from urllib.parse import urlsplit

import pytest
import yaml
from django.core.management import CommandError, call_command

from approvals.control import apply_changes
from approvals.control.setup import file
from approvals.identity import directory
from approvals.oversight.erasure import suppliers
from approvals.policy.models import Payee
from approvals.proposals.models import Proposal
from approvals.review.models import Decision
from audit import checkpoints
from audit.content import Contents
from audit.models import Alarm, Entry
from tests.support.clients import STRANGER, SUPPLIES, Agent, Person, ok, tool_call, transfer
from tests.support.console import ACCOUNT, SECRET, client, newest_proposal, proposed, work
from tests.support.target import SUCCEEDED


def run(*arguments):
    call_command(*arguments, stdout=(output := io.StringIO()))
    return output.getvalue()


def exported(*options):
    return yaml.safe_load(run("setup", "export", *options))


@pytest.fixture
def console(console):
    """With the files that a console has in its data folder once it has run."""
    console.change(lambda tx, actor: None)
    checkpoints.advance()
    return console


@pytest.fixture
def apply(tmp_path):
    def apply(setup, by, *options):
        (path := tmp_path / "setup.yaml").write_text(setup if isinstance(setup, str) else file.to_yaml(setup))
        return run("setup", "apply", str(path), "--as", directory.current().person(by.id).name, *options)

    return apply


def sign(*people):
    proposal = newest_proposal()
    for person in people:
        person.approve(proposal)
    apply_changes.apply_authorized()
    return Proposal.objects.get(id=proposal["id"])


def steps_done(person):
    steps = re.findall(r'(?s)<li id="step-(\w+)">(.*?)</li>', person.page("/admin/checklist"))
    return [name for name, words in steps if ">Done<" in words]


def test_from_init_to_the_first_transfer_takes_five_signatures_with_a_test_proposal(unfounded, apply, bank):
    links = re.findall(r"http\S+", run("init", "--administrator=Ada", "--administrator=Ben", "--reviewer=Cleo"))
    founders = {name: Person(client()) for name in range(3)}
    for person, link in zip(founders.values(), links, strict=True):
        ok(person.register(link))
    ada, ben, cleo = sorted(founders.values(), key=lambda person: directory.current().person(person.id).name)
    assert "/admin/checklist" in ada.page("/")
    assert steps_done(ada) == ["people"]

    setup = exported("--starter=payments")
    setup["agents"] = [{"name": "payables", "owner": "Ada", "actions": ["payment.transfer", "tool.call"]}]
    setup["budgets"] = [{"account": ACCOUNT, "currency": "EUR", "period": "month", "limit": "5000"}]
    setup["payees"] = [SUPPLIES]
    apply(setup, ada)
    assert sign(ada, ben).status == "succeeded"
    assert steps_done(ada) == ["people", "policy", "executor", "budget"]

    [added] = directory.current().active_agents
    assert added.most_open == 5000
    issued = ada.submit("/admin/tokens", agent=added.id)
    ben.approve(proposed(issued))
    apply_changes.apply_authorized()
    agent = Agent(client(), re.search(r"cs_[\w-]+", issued.text)[0])
    cleo.approve(agent.propose(tool_call()))
    cleo.approve(payment := agent.propose(transfer()))
    work(bank)

    assert agent.status(payment) == "succeeded"
    assert Decision.objects.count() == 5
    assert len(steps_done(ada)) == 6
    assert "/admin/checklist" not in ada.page("/")
    assert not Alarm.objects.exists()


def test_an_export_holds_no_secret_and_applying_it_changes_nothing(console, apply):
    text = run("setup", "export")
    assert not re.search(r"cs_|sha256:|whsec_", text)
    assert "already as the file says" in apply(text, console.admin)
    assert "already as the file says" in apply("\ufeff" + text.replace("\n", "\r\n").rstrip(), console.admin)
    assert not Proposal.objects.exists()


def test_a_file_is_one_proposal_that_shows_the_difference_and_takes_both_administrators(console, apply):
    before, setup = exported(), exported()
    gone = directory.current().person(console.third.id).name
    waiting = console.agent.propose(transfer("20000.00"))
    console.third.approve(waiting)
    setup["people"] = [each for each in setup["people"] if each["name"] != gone]
    setup["people"].append({"name": "Zoë <b>", "email": "zoe@example.org", "roles": ["reviewer:legal", "treasurer"]})
    setup["agents"][0]["most_open"] = 7
    setup["agents"].append({"name": "second", "owner": "zoe@example.org", "actions": ["tool.call"]})
    setup["budgets"].append({"agent": "second", "currency": "EUR", "period": "day", "limit": "10.50"})
    setup["payees"] = [SUPPLIES | {"iban": STRANGER["iban"]}]
    setup["policy"] += "# A remark\n"
    entries = Entry.objects.count()
    assert "Add Zoë" in apply(setup, console.admin, "--dry-run")
    assert Entry.objects.count() == entries

    assert apply(setup, console.admin) == apply(setup, console.admin)
    page = console.other_admin.page(proposal := newest_proposal())
    for words in (f"Remove {gone}", "Zoë &lt;b&gt;", "most_open 7 (was unlimited)", "€10.50 a day", "another account"):
        assert words in page
    assert "+# A remark" in console.admin.page(f"/proposals/{proposal['id']}/preview")
    assert sign(console.other_admin).status == "proposal"
    assert exported() == before
    console.admin.approve(proposal)
    apply_changes.apply_authorized()

    assert "already as the file says" in apply(setup, console.admin)
    assert Payee.objects.get(iban=SUPPLIES["iban"]).standing == "retired"
    assert [found.id for _, found in suppliers.changes(Contents(), [STRANGER["iban"]])] == [proposal["id"]]
    assert "The evidence is valid." in console.compliance.page(f"/proposals/{proposal['id']}/case")
    console.reviewer.approve(waiting)
    assert console.agent.status(waiting) == "proposal"  # the removed reviewer's signature is void
    assert not Alarm.objects.exists()


def test_a_console_that_changed_since_the_file_was_filed_is_not_overwritten(console, apply):
    setup = exported()
    setup["payees"].append(STRANGER)
    apply(setup, console.admin)
    console.other_admin.ask("set_payee", **STRANGER, standing="blocked")

    failed = sign(console.admin, console.other_admin)
    assert (failed.status, "The set-up has changed" in failed.cause) == ("failed", True)
    assert Payee.objects.get(**STRANGER).standing == "blocked"


def test_only_an_administrator_is_named_as_having_filed_it(console, apply):
    with pytest.raises(CommandError, match="exactly one administrator"):
        apply("payees: []", console.reviewer)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "The file is empty"),
        ("tokens: []", "line 1, tokens: This key is not known"),
        ("payees:", "line 1, payees"),
        ("people: []", "too few administrators"),
        ("agents:\n- {name: a, owner: Nobody, actions: []}", "line 2, agents.0: Give as its owner"),
        ("budgets:\n- {agent: payables-agent, currency: EUR, period: day}", "budgets.0.limit: This is required"),
        ("budgets:\n- {agent: payables-agent, currency: EUR, period: day, limit: 10.000}", "line 2, budgets.0"),
        ("budgets:\n- {account: elsewhere, period: day, limit: unlimited}", "an account that the policy debits"),
        ("payees:\n" + f"- {SUPPLIES}\n" * 2, "line 3, payees.1: This account is in the file twice"),
        ("policy: 'rules: 3'", "policy"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_nothing_is_proposed(console, apply, text, message):
    before = exported()
    with pytest.raises(CommandError, match=message):
        apply(text, console.admin)
    assert exported() == before
    assert not Proposal.objects.exists()


def test_the_connection_test_sends_no_order_and_says_what_is_wrong(console, data, target):
    mail = f"{{type: smtp, host: 127.0.0.1, port: {urlsplit(target.url).port}, sender: a@example.org}}"
    (data / "executors.yaml").write_text(f"bank: {{url: '{target.url}', secret: {SECRET}}}\nmail: {mail}")
    assert re.match("bank: It answered a signed look-up.*\nmail: A connection opened", run("setup", "test-executors"))
    for target.on_look_up in ((401, {}), SUCCEEDED):
        with pytest.raises(CommandError, match=r"failed for bank\."):
            run("setup", "test-executors")
    assert (len(target.look_ups), target.orders) == (3, [])
