"""Against oidc-provider-mock: a whole provider on loopback, which checks the client's secret and signs its tokens."""

import json
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from django.conf import settings
from oidc_provider_mock import run_server_in_thread

from approvals.operations import sso
from tests.support.clients import Person, ok, refused
from tests.support.console import client
from tests.support.demo import free_port

pytestmark = pytest.mark.filterwarnings("ignore:get_jwt_config")  # the provider's
ADDRESS = "kim@example.org"


@pytest.fixture(scope="module")
def provider():
    with (
        pytest.MonkeyPatch.context() as patch,
        run_server_in_thread(require_client_registration=True, require_nonce=True) as server,
        httpx.Client(base_url=f"http://localhost:{server.server_port}", trust_env=False) as http,
    ):
        patch.setenv("no_proxy", "localhost")
        yield http


@pytest.fixture
def turn_on(console, provider):
    registered = provider.post("/oauth2/clients", json={"redirect_uris": [settings.ORIGIN + sso.CALLBACK]}).json()
    given = {name: registered[name] for name in ("client_id", "client_secret")}
    given |= {"issuer": str(provider.base_url), "accounts": {"Reviewer 1": ADDRESS}, "ask_every": "10m"}

    def turn_on(**changes):
        sso.path().write_text(json.dumps(given | changes))

    turn_on()
    return turn_on


@pytest.fixture
def person(turn_on, reviewer):
    return Person(client(), reviewer.passkey)


@pytest.fixture
def visit(provider):
    """Goes to the provider, and returns the address that it sends the browser back to."""

    def visit(person, form=None, onward="/", meddle=str, **claims):
        provider.put("/users/someone", json={"email": ADDRESS, "email_verified": True} | claims).raise_for_status()
        there = person.get("/sign-in/provider", params={"next": onward}).headers["Location"]
        assert parse_qs(urlsplit(there).query)["code_challenge_method"] == ["S256"]
        answer = provider.post(meddle(there), data=form or {"sub": "someone"})
        assert answer.is_redirect, answer.text
        return answer.headers["Location"]

    return visit


def is_in(person):
    return person.get("/").status_code == 200


def test_the_provider_signs_in_and_deciding_still_takes_the_passkey(console, agent, person, visit):
    proposal = agent.propose()
    assert "/sign-in/provider" in person.page("/sign-in")
    back = visit(person, onward=f"/proposals/{proposal['id']}", email=ADDRESS.upper())
    assert person.get(back).headers["Location"] == f"/proposals/{proposal['id']}"
    assert (console.last_event().kind.name, console.last_event().actor) == ("person.signed_in", person.id)
    assert person.finish(person.sign("approve", proposal) | {"credential": {}}).is_client_error
    assert agent.status(proposal) != "authorized"
    person.approve(proposal)
    assert agent.status(proposal) == "authorized"


def test_the_provider_takes_access_away(console, person, visit, later):
    assert not is_in(console.second)  # a session from before
    assert person.get(visit(person, onward="//example.org")).headers["Location"] == "/"
    later(minutes=9)
    assert is_in(person)
    later(minutes=1, seconds=1)
    assert not is_in(person)
    assert person.get(visit(person, {"action": "deny"})).status_code == 403
    refused(person.post("/sign-in/begin"), 403, "single_sign_on")
    newcomer = Person(client())
    ok(newcomer.register(console.invite("reviewer")))
    assert not is_in(person)
    assert not is_in(newcomer)


def test_only_a_good_answer_about_a_known_person_signs_in(person, visit, turn_on):
    def fails(back):
        return person.get(back).status_code == 403 and not is_in(person)

    assert fails(visit(person, email_verified=False))
    assert fails(visit(person, email="other@example.org"))
    assert fails(visit(person, email=""))
    assert fails(visit(person, email=ADDRESS.replace("k", "\N{KELVIN SIGN}")))
    assert fails(visit(Person(client())))  # another browser's
    assert fails(visit(person, meddle=lambda there: there.replace("nonce=", "nonce=x")))
    assert fails(visit(person).replace("code=", "code=x"))
    assert fails(sso.CALLBACK)
    turn_on(client_secret="another")
    assert fails(visit(person))
    turn_on(accounts={"Reviewer 1": ADDRESS, "Reviewer 2": ADDRESS})
    assert fails(visit(person))
    turn_on(claim="sub", accounts={"Reviewer 1": "someone"})
    assert not fails(back := visit(person))
    person.submit("/sign-out")
    assert fails(back)


def test_a_silent_provider_or_a_broken_file_lets_no_one_in(person, turn_on):
    for changes in ({"issuer": f"http://localhost:{free_port()}"}, {"ask_every": "soon"}):
        turn_on(**changes)
        assert person.get("/sign-in/provider").status_code == 503
        refused(person.post("/sign-in/begin"), 403, "single_sign_on")
