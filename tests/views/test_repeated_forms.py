"""What the server does with a form that comes twice, or from an old page."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.conf import settings

from approvals.identity.models import Freeze
from approvals.proposals.models import Proposal
from approvals.views.models import FormSubmission

GATE = "actions: {tool.call: {mode: gate}}\n"
PURPOSE = {"evaluated_for": "Invoices", "autonomy": "Tested", "never": "Payroll", "review_by": "2099-01-01"}


def send(person, path, key="key", **fields):
    headers = {"X-CSRFToken": person.http.cookies["csrftoken"], "HX-Request": "true", "Idempotency-Key": key}
    return person.http.post(path, data=fields, headers=headers)


def test_clicks_at_the_same_moment_make_one_freeze(console):
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: send(console.admin, "/admin/changes/freeze", reason="Fraud"), range(4)))
    assert Freeze.objects.count() == 1
    assert all("HX-Refresh" in each.headers or "You sent this already" in each.text for each in answers)


def test_another_key_text_or_person_is_another_form(console):
    add = "/admin/changes/add_person"
    send(console.admin, add, name="Kim", role="reviewer")
    send(console.admin, add, name="Kim", role="reviewer")
    assert Proposal.objects.count() == 1
    send(console.admin, add, name="Lee", role="reviewer")
    assert Proposal.objects.count() == 2
    assert send(console.reviewer, add, name="Kim", role="reviewer").status_code == 403


def test_the_same_change_from_a_second_tab_leads_to_the_proposal_that_waits(console):
    first, second, other = (
        send(console.admin, "/admin/changes/add_person", tab, name="Kim", role="reviewer", email=email)
        for tab, email in [("a", "kim@example.org"), ("b", "kim@example.org"), ("c", "k@example.org")]
    )
    assert first.headers["HX-Redirect"] == second.headers["HX-Redirect"] != other.headers["HX-Redirect"]


def test_a_secret_whose_answer_was_lost_is_shown_again_and_is_not_stored_readably(console):
    path = f"/admin/people/{console.reviewer.id}/invitation"
    first, second, other = (send(console.admin, path, key, x="").text for key in ("a", "a", "b"))
    assert first == second != other
    secret = re.search(r"/invitations/([\w-]+)", first)[1].encode()
    assert not any(secret in bytes(each.answer) for each in FormSubmission.objects.all())


def test_a_refused_form_can_be_sent_again(console):
    for _ in range(2):
        assert send(console.admin, "/admin/changes/freeze", agent="nobody", reason="Fraud").status_code == 404


@pytest.mark.parametrize(
    ("path", "action", "theirs", "mine"),
    [
        ("/admin/policy", "adopt_policy", {"source": GATE + "# theirs"}, {"source": GATE + "# mine"}),
        ("/admin/agents/{agent}", "set_agent", {"name": "theirs"}, {"name": "mine"}),
        ("/admin/people/{person}", "correct_person", {"name": "Theirs"}, {"name": "Mine"}),
        ("/admin/budgets", "set_time_zone", {"time_zone": "Asia/Tokyo"}, {"time_zone": "Europe/Oslo"}),
        ("/admin/drills", "set_drills", {"a_month": 1}, {"a_month": 2}),
        ("/timeline/records", "set_retention", {"days": 900}, {"days": 800}),
        ("/agents/{agent}", "set_register_entry", PURPOSE | {"never": "Theirs"}, PURPOSE),
    ],
)
def test_an_editor_that_was_opened_before_another_change_is_refused(console, path, action, theirs, mine):
    about = {"agent": console.agent_id, "person": console.reviewer.id, "owner": console.admin.id}

    def opened():
        return re.search(r'name="based_on" value="(.+?)"', console.admin.page(path.format(**about)))[1]

    earlier = opened()
    if "HX-Redirect" in (answer := console.admin.ask(action, **about, **theirs, based_on=earlier)).headers:
        assert console.countersign(answer).status == "succeeded"
    stale = console.admin.ask(action, **about, **mine, based_on=earlier)
    assert (stale.status_code, "Someone changed this" in stale.text) == (409, True)
    assert console.admin.ask(action, **about, **mine, based_on=opened()).status_code == 200


def test_an_older_tab_neither_replaces_nor_clears_newer_away_dates(reviewer):
    def opened():
        form = re.search(r'(?s)hx-post="/notifications/away".*?</form>', reviewer.page("/notifications"))[0]
        return re.search(r'name="based_on" value="(.+?)"', form)[1]

    def save(last_day, based_on):
        return reviewer.submit("/notifications/away", first_day="2099-01-01", last_day=last_day, based_on=based_on)

    for last_day in ("2099-01-10", "2099-01-20"):
        earlier = opened()
        assert save(last_day, earlier).status_code == 200
        for stale in (save("2099-01-05", earlier), reviewer.submit("/notifications/back", based_on=earlier)):
            assert (stale.status_code, "Someone changed this" in stale.text) == (409, True)
        assert f'value="{last_day}"' in reviewer.page("/notifications")
    assert reviewer.submit("/notifications/back", based_on=opened()).status_code == 200
    assert "You are away" not in reviewer.page("/notifications")


def test_every_change_whose_form_is_filled_in_says_what_it_is_based_on():
    filled_in = r'<input(?![^>]*type="hidden")[^>]*value="{{|%} (selected|checked){%|<textarea[^>]*>\s*{{'
    for path in Path(settings.TEMPLATES[0]["DIRS"][0]).rglob("*.html"):
        for form in re.findall(r"(?s)<form[^>]*'request-change' '.*?</form>", path.read_text()):
            if re.search(filled_in, form) and not re.search("'(set_budget|name_stand_in)'", form):  # mere suggestions
                assert "{% based_on" in form, path


def test_an_older_tab_signs_out_but_another_site_does_not(reviewer):
    form = {"csrfmiddlewaretoken": "a" * 64}
    assert reviewer.http.post("/sign-out", data=form, headers={"Origin": "https://example.org"}).status_code == 403
    assert reviewer.get("/").status_code == 200
    for _ in range(2):
        answer = reviewer.http.post("/sign-out", data=form, headers={"Origin": "http://localhost:8000"})
        assert answer.headers["Location"] == reviewer.get("/").headers["Location"] == "/sign-in"
