"""Against django-oauth-toolkit on loopback: its login and consent pages, PKCE, signed tokens and UserInfo."""

import json
import subprocess
import sys
from pathlib import Path

import httpx
import lxml.html
import pytest
from django.conf import settings

from approvals.operations import sso
from approvals.site import doctor
from tests.support.clients import Person, ok, refused
from tests.support.console import client
from tests.support.demo import free_port

ADDRESS = "kim@example.org"
CLAIMS = {"email": ADDRESS, "email_verified": True}
SECRET = "a+b/c%41:d =" * 4  # it has to be escaped on its way
PASSWORD = "for the provider alone"


class Provider:
    def __init__(self, process, port):
        self.process, self.issuer = process, f"http://localhost:{port}/o"

    def set(self, **choices):
        """Replaces the earlier choices."""
        print(json.dumps({"id_token": CLAIMS} | choices), file=self.process.stdin, flush=True)
        assert self.process.stdout.readline()


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    program, database = Path(__file__).with_name("provider.py"), tmp_path_factory.mktemp("provider") / "accounts"
    command = [
        sys.executable,
        "-P",
        program,
        database,
        str(port := free_port()),
        settings.ORIGIN + "/sign-in/provider/finish",
    ]
    with (
        pytest.MonkeyPatch.context() as patch,
        subprocess.Popen([*command, SECRET, PASSWORD], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run,
    ):
        patch.setenv("no_proxy", "localhost")
        assert run.stdout.readline()
        yield Provider(run, port)


@pytest.fixture
def turn_on(console, provider):
    given = {"issuer": provider.issuer, "client_id": "countersign", "client_secret": SECRET}
    given |= {"accounts": {"Reviewer 1": ADDRESS}, "ask_every": "10m"}

    def turn_on(**changes):
        sso.path().write_text(json.dumps(given | changes))

    turn_on()
    return turn_on


@pytest.fixture
def person(turn_on, reviewer):
    return Person(client(), reviewer.passkey)


@pytest.fixture
def visit(provider):
    """Fills in the provider's pages, and returns the address that it sends the browser back to, if it does."""

    def follow(page):
        while page.is_redirect and not page.headers["Location"].startswith(settings.ORIGIN):
            page = browser.send(page.next_request)
        return page

    def submit(page, **entered):
        [form] = lxml.html.fromstring(page.text).forms
        return follow(browser.post(page.url, data=dict(form.form_values()) | entered))

    def visit(person, onward="/", meddle=str, consents=True, **choices):
        provider.set(**choices)
        there = person.get("/sign-in/provider", params={"next": onward}).headers["Location"]
        page = follow(browser.get(meddle(there)))
        if "login" in page.url.path:
            page = submit(page, username="someone", password=PASSWORD)
        if "login" not in page.url.path:
            return submit(page, **{"allow": "Authorize"} if consents else {}).headers["Location"]
        return None

    with httpx.Client(trust_env=False) as browser:
        yield visit


def is_in(person):
    return person.get("/").status_code == 200


@pytest.fixture
def fails(person):
    return lambda back: person.get(back).status_code == 403 and not is_in(person)


def test_the_provider_signs_in_and_deciding_still_takes_the_passkey(console, agent, person, visit):
    proposal = agent.propose()
    assert "/sign-in/provider" in person.page("/sign-in")
    back = visit(person, onward=f"/proposals/{proposal['id']}", id_token=CLAIMS | {"email": ADDRESS.upper()})
    assert person.get(back).headers["Location"] == f"/proposals/{proposal['id']}"
    assert (console.last_event().kind.name, console.last_event().actor) == ("person.signed_in", person.id)
    assert person.finish(person.sign("approve", proposal) | {"credential": {}}).is_client_error
    assert agent.status(proposal) != "authorized"
    person.approve(proposal)
    assert agent.status(proposal) == "authorized"


def test_the_provider_takes_access_away(console, agent, person, visit, later):
    assert not is_in(console.second)  # a session from before
    assert person.get(visit(person, onward="//example.org")).headers["Location"] == "/"
    assert visit(person, active=False) is None
    later(minutes=9)
    signed = person.sign("approve", agent.propose())
    later(minutes=1, seconds=1)
    refused(person.finish(signed), 401, "signed_out")
    refused(person.post("/sign-in/begin"), 403, "single_sign_on")
    newcomer = Person(client())
    ok(newcomer.register(console.invite("reviewer")))
    assert not is_in(person)
    assert not is_in(newcomer)


def test_only_a_good_answer_about_a_known_person_signs_in(person, visit, turn_on, fails):
    assert fails(visit(person, consents=False))
    assert fails(visit(person, id_token=CLAIMS | {"email_verified": False}))
    for address in ("other@example.org", "", ADDRESS.replace("k", "\N{KELVIN SIGN}")):
        assert fails(visit(person, id_token=CLAIMS | {"email": address}))
    assert fails(visit(Person(client())))  # another browser's
    assert fails(visit(person, meddle=lambda there: there.replace("nonce=", "nonce=x")))
    assert fails(visit(person).replace("code=", "code=x"))
    assert fails("/sign-in/provider/finish")
    turn_on(client_secret="another")
    assert fails(visit(person))
    turn_on(accounts={"Reviewer 1": ADDRESS, "Reviewer 2": ADDRESS})
    assert fails(visit(person))
    turn_on(claim="sub", accounts={"Reviewer 1": "1"})
    assert not fails(back := visit(person))
    person.submit("/sign-out")
    assert fails(back)


def test_an_id_token_has_to_be_current_and_for_this_console_alone(person, visit, turn_on, fails):
    shared = {"aud": ["countersign", "another"], "azp": "countersign"}
    for flaw in ({"iss": "https://example.org"}, {"aud": "another"}, {"azp": "another"}, {"exp": 1}, shared):
        assert fails(visit(person, id_token=CLAIMS | flaw)), flaw
    assert fails(visit(person, algorithm="HS256"))
    turn_on(other_audiences=["another"])
    assert not fails(visit(person, id_token=CLAIMS | shared))


def test_userinfo_gives_what_the_id_token_lacks_if_it_is_about_the_same_account(person, visit, fails):
    assert fails(visit(person, id_token={}, userinfo=CLAIMS | {"sub": "2"}))
    assert fails(visit(person, id_token={"email": ADDRESS}, userinfo=CLAIMS | {"email": "other@example.org"}))
    assert fails(visit(person, id_token={"email_verified": True}, userinfo={"email": ADDRESS}))
    assert not fails(visit(person, id_token={}, userinfo=CLAIMS))


def test_entra_ids_word_for_a_verified_address_counts_and_nothing_less(person, visit, turn_on, fails):
    """Tokens in the shape that Microsoft documents: no email_verified, in the ID token or from UserInfo."""
    address = {"email": ADDRESS}
    for flaw in ({"xms_edov": False}, {"xms_edov": "0"}, {"xms_edov": True, "email_verified": False}):
        assert fails(visit(person, id_token=address | flaw, userinfo=address)), flaw
    assert fails(visit(person, id_token={"xms_edov": True}, userinfo=address))
    assert "optional claims" in person.get(visit(person, id_token=address, userinfo=address)).text
    assert not fails(visit(person, id_token=address | {"xms_edov": True}, userinfo=address))

    entra = "https://login.microsoftonline.com/tenant/v2.0"
    turn_on(issuer=entra)
    assert "xms_edov" in sso.claims_advice()  # which reads only the file
    turn_on(issuer=entra, claim="oid")
    assert not sso.claims_advice()


def test_the_provider_may_change_its_key(person, visit, fails):
    assert not fails(visit(person))
    person.submit("/sign-out")
    assert not fails(visit(person, new_key=True))


def test_a_silent_provider_or_a_broken_file_lets_no_one_in_and_the_doctor_says_why(person, provider, turn_on):
    def advice():
        return next(advice for _, subject, advice in doctor.examine() if subject == "sign-in")

    assert not advice()
    for changes, cause in (
        ({"issuer": f"http://localhost:{free_port()}"}, "does not answer"),
        ({"issuer": f"{provider.issuer}/"}, "calls itself"),
        ({"ask_every": "soon"}, "ask_every"),
    ):
        turn_on(**changes)
        assert person.get("/sign-in/provider").status_code == 503
        refused(person.post("/sign-in/begin"), 403, "single_sign_on")
        assert cause in advice()
