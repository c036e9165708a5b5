"""Single sign-on by OpenID Connect. The provider says who may be here; only a passkey decides anything."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from pydantic import Field

from approvals import refusals
from approvals.identity import authority, roster
from approvals.identity.roster import Member
from approvals.policy.schema import Duration, Section
from approvals.policy.yamlfile import Mistakes, YamlFile
from audit.log import Transaction
from audit.proof import kinds

logger = logging.getLogger(__name__)

CALLBACK = "/sign-in/provider/finish"
_EMAIL = "email"


class Settings(Section):
    issuer: str = Field(pattern=r"^(https://[^\s/?#@]+|http://localhost(:\d+)?)(/[^\s?#]*)?$")
    client_id: str = Field(min_length=1)
    client_secret: str = Field(min_length=1)
    claim: str = _EMAIL
    accounts: dict[str, str] = {}  # by a person's name, in place of their address
    ask_every: Duration = timedelta(hours=1)


def path() -> Path:
    return Path(settings.DATA_DIR) / "sso.yaml"


def is_on() -> bool:
    """Even if the file has mistakes: they must not open the way round the provider."""
    return path().exists()


def load() -> Settings:
    """Raises Mistakes. The file is read each time, so a new secret needs no restart."""
    try:
        return YamlFile(path().read_text(encoding="utf-8-sig")).validate(Settings)
    except (OSError, UnicodeError):
        raise Mistakes(["The file cannot be read as UTF-8 text."]) from None


def begin(request: HttpRequest) -> HttpResponse:
    with _provider() as (provider, _):
        redirect: HttpResponse = provider.authorize_redirect(request, settings.ORIGIN + CALLBACK)
        return redirect


def finish(request: HttpRequest) -> tuple[Member, timedelta]:
    """Whom the provider vouches for, and for how long that counts."""
    with _provider() as (provider, given):
        expected = {"iss": given.issuer, "aud": given.client_id}
        options = {name: {"essential": True, "values": [value]} for name, value in expected.items()}
        claims = provider.authorize_access_token(request, claims_options=options)
        # Without an ID token, `userinfo` would be whatever the answer held, unchecked.
        claims = claims["userinfo"] if "id_token" in claims else {}
    with Transaction() as log:
        people = roster.at(authority.hold()).people.values()
        found = [person for person in people if person.roles and person.passkeys and _is(person, claims, given)]
        if len(found) != 1:
            raise refusals.Forbidden(
                "unknown_account",
                "That account is not that of one person with a role and a passkey here. Ask an administrator.",
            )
        log.record(kinds.SIGNED_IN, actor=found[0].id, subject=found[0].id, passkey=None)
    return found[0], given.ask_every


def _is(person: Member, claims: Mapping[str, Any], given: Settings) -> bool:
    account, claimed = given.accounts.get(person.name, person.email), claims.get(given.claim)
    if not account or not isinstance(claimed, str):
        return False
    if given.claim != _EMAIL:
        return claimed == account
    # As bytes, so that no letter beyond ASCII is folded into one within it.
    return claims.get("email_verified") is True and claimed.encode(errors="replace").lower() == account.encode().lower()


@contextmanager
def _provider() -> Iterator[tuple[Any, Settings]]:
    if not is_on():
        raise refusals.NotFound("not_found", "This console has no single sign-on.")
    from authlib.common.errors import AuthlibBaseError
    from joserfc.errors import JoseError
    from requests import RequestException

    try:
        given = load()
        yield _client(given.issuer, given.client_id, given.client_secret), given
    except Mistakes:
        detail = "Single sign-on is not set up properly. `countersign doctor` tells the operator why."
        raise refusals.Unavailable("sso_mistaken", detail) from None
    except RequestException:
        logger.exception("The sign-on provider did not answer")
        raise refusals.Unavailable("no_provider", "The sign-on provider is not answering. Try again shortly.") from None
    except (AuthlibBaseError, JoseError) as error:
        logger.warning("Single sign-on failed: %.40s", error.error)
        detail = (
            "The provider did not sign you in, or its answer is no longer good. Try again, or ask an administrator."
        )
        raise refusals.Forbidden("not_vouched_for", detail) from None


@lru_cache(maxsize=1)
def _client(issuer: str, client_id: str, client_secret: str) -> Any:
    from authlib.integrations.django_client import OAuth

    return OAuth().register(
        "provider",
        client_id=client_id,
        client_secret=client_secret,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid email profile", "code_challenge_method": "S256", "default_timeout": 5},
    )
