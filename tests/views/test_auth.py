from concurrent.futures import ThreadPoolExecutor

import pytest

from approvals.identity import people
from countersign.testing import passkey as flags
from countersign.testing.passkey import Passkey
from tests.support.clients import Person, ok, refused
from tests.support.console import client


@pytest.fixture
def link(console):
    return console.invite("reviewer")


def test_an_invitation_survives_a_mail_scanner_and_works_once(console, link):
    before = console.kinds()
    assert [client().request(method, link).status_code for method in ("HEAD", "GET")] == [200, 200]
    assert client().get(f"{link}/begin").status_code == 405
    assert console.kinds() == before

    person = Person(client())
    ok(person.register(link))
    assert "Inbox" in person.page("/")
    assert client().get(link).status_code == 410
    refused(Person(client()).post(f"{link}/begin"), 410, "used_invitation")


def test_two_who_race_for_an_invitation_get_one_passkey(link):
    def begun():
        person = Person(client(), Passkey("http://localhost:8000"))
        return person, {"credential": person.passkey.create(ok(person.post(f"{link}/begin"))["options"])}

    with ThreadPoolExecutor(2) as pool:
        responses = pool.map(lambda pair: pair[0].post(f"{link}/finish", pair[1]), [begun(), begun()])
    assert sorted(response.status_code for response in responses) == [200, 410]


def test_an_invitation_expires(link, later):
    later(days=7)
    refused(Person(client()).post(f"{link}/begin"), 410, "expired_invitation")


@pytest.mark.parametrize("flaw", [{"origin": "https://example.org"}, {"crossOrigin": True}, {"challenge": "AAAA"}])
def test_a_flawed_passkey_does_not_use_the_invitation_up(link, flaw):
    refused(Person(client()).register(link, **flaw), 403, "bad_passkey")
    ok(Person(client()).register(link))


def test_a_passkey_must_verify_its_user(link):
    refused(Person(client()).register(link, flags.PRESENT), 403, "bad_passkey")


def test_one_key_cannot_be_two_people(reviewer, link):
    twin = Passkey(reviewer.passkey.origin)
    twin.key = reviewer.passkey.key
    refused(Person(client(), twin).register(link), 403, "passkey_in_use")


def test_signing_out_and_in_again(console, reviewer):
    reviewer.submit("/sign-out")
    assert reviewer.get("/timeline").headers["Location"] == "/sign-in?next=%2Ftimeline"

    refused(reviewer.sign_in(flags=flags.PRESENT), 403, "bad_signature")
    assert reviewer.get("/").status_code == 302
    ok(reviewer.sign_in())
    assert "Reviewer 1" in reviewer.page("/")
    assert console.kinds()[-3:] == ["person.signed_out", "refusal.signature", "person.signed_in"]


def test_a_sign_in_cannot_be_replayed(reviewer):
    visitor = Person(client())
    answer = {"credential": reviewer.passkey.get(ok(visitor.post("/sign-in/begin"))["options"])}
    copied = Person(client(visitor.http.cookies))
    ok(visitor.post("/sign-in/finish", answer))
    refused(copied.post("/sign-in/finish", answer), 409, "unknown_challenge")


def test_a_session_ends_with_the_last_role(console, reviewer):
    console.change(people.set_roles, reviewer.id, [])
    assert reviewer.get("/").status_code == 302
    refused(reviewer.sign_in(), 403, "no_role")


@pytest.mark.parametrize("elsewhere", ["https://example.org/", "//example.org", "/\\example.org", "javascript:1"])
def test_signing_in_leads_to_no_other_site(console, elsewhere):
    assert 'data-next="/"' in client().get("/sign-in", params={"next": elsewhere}).text


def test_a_browser_that_comes_by_address_is_sent_to_localhost(console):
    assert client().get("http://127.0.0.1:8000/sign-in").headers["Location"] == "http://localhost:8000/sign-in"


def test_a_strangers_attempts_are_not_put_down_to_the_person(console, reviewer):
    for _ in range(3):
        Person(client()).post(f"{console.entrance['invitations']['reviewer-1']}/begin")
    [event] = [event for event in console.events() if event.kind.notable]
    assert (event.actor, event.subject) == ("anonymous", reviewer.id)
