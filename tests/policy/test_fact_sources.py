"""The medication example in the docs, with a laboratory on loopback."""

from datetime import timedelta

import pytest
from django.conf import settings
from django.utils import timezone

from approvals.core import endpoints
from approvals.identity import authority
from approvals.policy import fact_sources, store
from approvals.site import doctor
from tests.policy.test_facts import assessment
from tests.policy.test_file import MEDICATION
from tests.support.clients import ok, refused
from tests.support.console import work
from tests.support.demo import eventually
from tests.support.target import DRIP, DROP, Target


def measured(value, hours_ago=1):
    return 200, {"value": value, "at": (timezone.now() - timedelta(hours=hours_ago)).isoformat()}


def order(**changes):
    parameters = {"patient": "P-17", "drug": "spironolactone", "dose_mg": 12.5} | changes
    return {"status": "proposal", "action": "medication.order", "parameters": parameters}


@pytest.fixture
def lab():
    lab = Target()
    lab.on_look_up = measured(4.1)
    yield lab
    lab.close()


@pytest.fixture
def ward(console, lab):
    console.adopt(
        MEDICATION.replace("https://lab.example.org", lab.url).replace("executor: pharmacy", "executor: bank")
    )
    return console.add_agent(actions=["medication.order"])


def potassium(proposal):
    return next(
        (check["outcome"], check["effect"]) for check in assessment(proposal)["checks"] if check["rule"] == "potassium"
    )


def test_a_fresh_value_decides(console, ward, lab, bank, target):
    (settings.DATA_DIR / "secrets/source-potassium").write_text("lab-token\n")
    fine = ward.propose(order())
    headers, path = lab.look_ups[0]
    assert (path, headers["Authorization"]) == ("/orders/patients/P-17/potassium", "Bearer lab-token")
    assert fine["summary"] == "spironolactone, 12.5 mg, for patient P-17"
    console.add_person("reviewer:physicians").approve(fine)
    work(bank)
    assert (ward.status(fine), len(target.orders)) == ("succeeded", 1)

    lab.on_look_up = measured(5.6)
    denied = ward.propose(order())
    assert denied["status"] == "denied"
    assert "5.6" not in denied["reason"]


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        (lambda: measured(4.1, hours_ago=49), "too old"),
        (lambda: measured(4.1, hours_ago=-1), "future"),
        (lambda: measured("4.1"), "not a number"),
        (lambda: measured(True), "not a number"),
        (lambda: (200, {"value": 4.1}), "could not be read"),
        (lambda: (302, {}), "status 302"),
        (lambda: DROP, "could not be reached"),
    ],
)
def test_anything_else_is_not_evaluable_and_takes_a_pharmacist_too(console, ward, lab, answer, why):
    lab.on_look_up = answer()
    proposal = ward.propose(order())
    physician = console.add_person("reviewer:physicians")
    physician.approve(proposal)

    assert (potassium(proposal), ward.status(proposal)) == (("not_evaluable", "escalate"), "proposal")
    assert why in physician.page(proposal)


def test_the_source_is_asked_again_before_the_order_goes_out(console, ward, lab, bank, target):
    proposal = ward.propose(order())
    console.add_person("reviewer:physicians").approve(proposal)
    lab.on_look_up = measured(5.6)
    work(bank)
    assert (ward.status(proposal), target.orders) == ("denied", [])


def test_an_agent_past_its_rate_does_not_keep_the_source_busy(console, ward, lab):
    capped = console.add_agent(actions=["medication.order"], most_open=1)
    assert [capped.send(order(), key).status_code for key in "aabc"] == [201, 200, 429, 429]
    assert len(lab.look_ups) == 1


def test_a_parameter_stays_inside_its_place_in_the_url(console, ward, lab):
    console.adopt(MEDICATION.replace("https://lab.example.org", lab.url).replace("^P-[0-9]+$", ".*"))
    ward.propose(order(patient="../P-1?x=#"))
    assert potassium(ward.propose(order(patient=".."))) == ("not_evaluable", "escalate")
    assert [path for _, path in lab.look_ups] == ["/orders/patients/..%2FP-1%3Fx%3D%23/potassium"]


@pytest.mark.parametrize("changes", [{"dose_mg": 101}, {"dose_mg": "12"}, {"drug": "other"}, {"route": "oral"}])
def test_the_schema_names_the_field(ward, changes):
    assert refused(ward.send(order(**changes)), 422, "invalid")["field"] == f"parameters.{next(iter(changes))}"


def test_a_stored_policy_with_a_cleartext_source_loads_but_the_source_is_not_asked(console, ward, lab, monkeypatch):
    monkeypatch.setattr(endpoints, "is_loopback", lambda host: False)  # as if the laboratory were on another machine
    assert potassium(ward.propose(order()))[0] == "not_evaluable"
    assert not lab.look_ups
    assert "potassium" in next(advice for _, subject, advice in doctor.examine() if subject == "fact sources")
    draft = store.in_force(authority.version()).source + "# more"
    assert "Use https" in console.admin.ask("adopt_policy", source=draft).text


def test_a_source_that_drips_is_cut_off_then_not_waited_for_and_then_asked_again(console, ward, lab, monkeypatch):
    monkeypatch.setattr(fact_sources, "TIMEOUT_SECONDS", 0.5)
    lab.on_look_up = DRIP
    batch = [order(patient=f"P-{number}") | {"idempotency_key": str(number)} for number in range(100)]
    results = ok(ward.post("/batches", batch))["results"]
    assert {potassium(each["proposal"])[0] for each in results} == {"not_evaluable"}
    assert len(lab.look_ups) < 25
    lab.on_look_up = measured(4.1)
    eventually(lambda: potassium(ward.propose(order()))[0] == "satisfied")
