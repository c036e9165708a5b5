from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.core import signing
from django.db.models import F

from approvals.control import enrolment
from approvals.identity import directory
from approvals.views.sessions import SessionStore
from tests.oversight.support import reader_token, tables_with
from tests.support.clients import Person, ok
from tests.support.console import client


@pytest.fixture
def person(reviewer, configure, later):
    configure(SESSION_IDLE_SECONDS=1800, SESSION_COOKIE_AGE=7200)
    ok(reviewer.sign_in())
    return reviewer


def is_in(person):
    return person.get("/").status_code == 200


def test_polling_does_not_keep_an_idle_session_alive(person, later):
    later(minutes=29)
    polled = person.get("/", headers={"HX-Request": "true"})
    assert polled.is_success
    assert "HX-Redirect" not in polled.headers
    later(minutes=1, seconds=1)
    assert not is_in(person)
    ok(person.sign_in())
    assert is_in(person)


def test_a_busy_session_ends_at_its_absolute_limit(person, later):
    for _ in range(4):
        later(minutes=29)
        assert is_in(person)
    later(minutes=4, seconds=1)
    assert not is_in(person)


def test_a_session_ends_when_its_person_is_removed(console, person):
    assert is_in(person)
    console.admin.ask("remove_person", person=person.id)
    assert not is_in(person)


def row_of(person):
    return Session.objects.filter(pk=SessionStore(person.http.cookies["sessionid"]).create_model_instance({}).pk)


def test_nothing_in_a_stored_session_is_a_cookie_or_can_be_read(person):
    row = row_of(person).get()
    assert not is_in(Person(client({"sessionid": row.session_key})))
    with pytest.raises(signing.BadSignature):
        signing.loads(row.session_data, salt=SessionStore().key_salt)
    assert SessionStore("a" * 32).decode(row.session_data) == {}
    assert SessionStore(person.http.cookies["sessionid"]).decode(row.session_data)["person"] == person.id


def test_a_session_cannot_be_copied_to_a_cookie_that_someone_else_holds(person):
    stranger = Person(client())
    ok(stranger.post("/sign-in/begin"))
    assert row_of(stranger).update(session_data=row_of(person).get().session_data) == 1
    assert (is_in(stranger), is_in(person)) == (False, True)


@pytest.mark.parametrize("garbage", ["", "x", "é", "gAAAAA" + "A" * 114])
def test_an_altered_session_has_ended(person, garbage):
    assert row_of(person).update(session_data=garbage) == 1
    assert person.get("/").status_code == 302
    ok(person.sign_in())
    assert is_in(person)


def test_a_later_expiry_in_the_database_extends_nothing(person, later):
    assert row_of(person).update(expire_date=F("expire_date") + timedelta(days=365)) == 1
    later(minutes=31)
    assert not is_in(person)


def test_signing_out_removes_the_row_and_ends_copies_of_the_cookie(person):
    row, copy = row_of(person), Person(client(person.http.cookies))
    assert (row.exists(), is_in(copy)) == (True, True)
    person.submit("/sign-out")
    assert (row.exists(), is_in(copy)) == (False, False)


def test_the_database_holds_no_bearer_secret(console, agent, person):
    invited = console.admin.ask("add_person", role="reviewer", name="Example Newcomer")
    console.countersign(invited)
    newcomer = next(each for each in directory.current().people.values() if each.name == "Example Newcomer")
    link = enrolment.invite(newcomer.id, actor=console.admin.id)
    assert Person(client()).register(link, origin="https://elsewhere.example").is_client_error  # a refusal is logged
    secrets = {
        "cookie": person.http.cookies["sessionid"],
        "CSRF token": person.http.cookies["csrftoken"],
        "agent's token": agent.token,
        "reader's token": reader_token(console, "witness"),
        "invitation": link.rpartition("/")[2],
    }
    assert tables_with("Example Newcomer")
    assert tables_with(*secrets.values()) == set(), secrets
