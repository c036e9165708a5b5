import re
from datetime import timedelta

from django.utils import timezone

from approvals.control import apply_changes
from approvals.identity import directory
from tests.support.clients import STRANGER, tool_call, transfer
from tests.support.console import DEMO_POLICY, proposed
from tests.views.reading import batch_of, picks, words

NO_SUDO = """
  - name: no-sudo
    title: Nothing runs as root
    actions: [tool.call]
    check: '!("sudo" in parameters.arguments)'
    otherwise: warn
"""


def offered(page):
    return re.findall(r'data-proposal="(\w+)"', page)


def test_the_summary_has_each_item_and_the_totals_with_warnings_first(agent, reviewer):
    bodies = transfer("10.50"), transfer("1000", currency="JPY"), tool_call({"replicas": 7}), transfer(payee=STRANGER)
    ids = [agent.propose(body)["id"] for body in bodies]
    page = reviewer.page(batch_of(picks(reviewer.page("/"))))

    assert offered(page) == [ids[1], ids[3], ids[2], ids[0]]
    for shown in ("EUR€1,260.50", "JPY¥1,000", "Not payments1", "GB82 WEST 1234 5698 7654 32", "replicas7"):
        assert shown in words(page)


def test_rows_with_warnings_are_kept_from_select_all(console, agent, reviewer):
    console.add_rules(NO_SUDO)
    agent.propose(transfer())
    agent.propose(tool_call({"script": "plain " * 100}))
    bodies = (
        transfer(payee=STRANGER),
        transfer(reference="Inv\u043eice 7"),
        transfer("25000.00"),
        tool_call({"path": "/h\u043eme"}),
        tool_call({"script": "beyond the summary " * 100 + "\u202e"}),
        tool_call({"script": "x" * 30_000}),
    )
    warned = [agent.propose(body)["id"] for body in bodies]
    assert re.findall(r'value="(\w+)\.\w+"[^>]* data-by-hand', reviewer.page("/")) == warned


def test_what_changed_or_ended_after_it_was_picked_is_named_and_left_out(console, agent, reviewer):
    kept, revised, rejected, long = (agent.propose(tool_call({"n": n})) for n in (1, 2, 3, "x" * 30_000))
    address = batch_of(picks(reviewer.page("/")))
    agent.revise(revised, tool_call({"n": 200}))
    console.second.decide("reject", rejected)

    page = reviewer.page(address)
    assert offered(page) == [kept["id"]]
    assert "deploy(n=200). It changed after you selected it." in words(page)
    assert "deploy(n=3). This proposal is rejected" in words(page)
    assert long["id"] in page
    assert "too long to read here" in page


def test_a_bad_selection_is_refused(agent, reviewer):
    unknown = [f"{n:032x}.{0:012x}" for n in range(101)]
    statuses = [reviewer.get(batch_of(each)).status_code for each in ([], unknown, unknown[:1], ["%00"])]
    assert statuses == [422, 422, 404, 404]


def test_a_receipt_says_what_was_signed_even_after_a_revision(console, agent, reviewer):
    first, second = agent.propose(transfer("20000.00")), agent.propose(tool_call())
    reviewer.decide("approve", first, second, comment="Checked by phone")
    address = reviewer.get(f"/proposals/{first['id']}/receipt").headers["Location"]
    agent.revise(first, transfer("90000.00"))

    receipt = words(console.compliance.page(address))
    for shown in ("Reviewer 1 approved", "€20,000.00", "Checked by phone", "revised afterwards", second["fingerprint"]):
        assert shown in receipt
    assert "90,000" not in receipt
    assert console.second.get(f"/proposals/{first['id']}/receipt").status_code == 404
    assert reviewer.get(f"/proposals/{first['id']}/receipts/%00").status_code == 404


def test_changes_to_the_console_are_signed_together_but_for_a_policy(console):
    role = {"role": "treasurer", "last_day": str(timezone.now().date() + timedelta(days=30))}
    changes = [proposed(console.admin.ask("add_person", name=name, **role)) for name in ("Ada", "Bo")]
    policy = proposed(console.admin.ask("adopt_policy", source=DEMO_POLICY + "\n# A draft"))
    offered = picks(console.other_admin.page("/"))
    assert {pick[:32] for pick in offered} == {change["id"] for change in changes}

    page = words(console.other_admin.page(batch_of([*offered, f"{policy['id']}.{policy['assessment'][-12:]}"])))
    for text in ("Add Ada", "Add Bo", "Last day", "signed on its own page", "Approve these 2"):
        assert text in page
    console.other_admin.approve(*changes)
    apply_changes.apply_authorized()
    assert {"Ada", "Bo"} <= {person.name for person in directory.current().people.values()}
