import pytest

from tests.support.clients import ok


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
