"""Single sign-on by OpenID Connect. The provider says who may be here; only a passkey decides anything."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from pydantic import Field

from approvals.core import exceptions, links
from approvals.identity import authority, directory
from approvals.identity.directory import Member
from approvals.policy.schema import Duration, Section
from approvals.policy.yaml_file import ConfigError, YamlFile
from audit.log import Transaction
from audit.proof import kinds

logger = logging.getLogger(__name__)

_EMAIL = "email"
_SAFE_ORIGIN = r"(https://[^\s/?#@]+|http://localhost(:\d+)?)"
_VERIFIED = "email_verified"
_ENTRA_VERIFIED = "xms_edov"  # "email domain owner verified", which Entra ID sends in place of email_verified
_ENTRA_ISSUER = r"https://(login\.microsoftonline\.\w+|login\.partner\.microsoftonline\.cn|sts\.windows\.net)/"
_ENTRA_ADVICE = (
    "For Entra ID, add the optional claims email and xms_edov to the application's ID token, "
    "or set claim: oid in sso.yaml and list each person under accounts."
)
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")


class Settings(Section):
    issuer: str = Field(pattern=rf"^{_SAFE_ORIGIN}(/[^\s?#]*)?$")
    client_id: str = Field(min_length=1)
    client_secret: str = Field(min_length=1)
    other_audiences: list[str] = []  # that an ID token may name beside this console
    claim: str = _EMAIL
    accounts: dict[str, str] = {}  # by a person's name, in place of their address
    ask_every: Duration = timedelta(hours=1)


def path() -> Path:
    return Path(settings.DATA_DIR) / "sso.yaml"


def is_enabled() -> bool:
    """Even if the file has mistakes: they must not open the way round the provider."""
    return path().exists()


def load() -> Settings:
    """Raises ConfigError. The file is read each time, so a new secret needs no restart."""
    try:
        return YamlFile(path().read_text(encoding="utf-8-sig")).validate(Settings)
    except OSError, UnicodeError:
        raise ConfigError(["The file cannot be read as UTF-8 text."]) from None


def configuration_problem() -> str:
    """What the operator has to mend, if anything. Raises ConfigError."""
    from requests import RequestException

    try:
        _client(load())
    except RequestException:
        return "The provider does not answer at the issuer's /.well-known/openid-configuration."
    return ""


def claims_advice() -> str:
    """Only a sign-in shows which claims an application was given, so this warns where they are not the default."""
    given = load()
    if given.claim == _EMAIL and re.match(_ENTRA_ISSUER, given.issuer):
        return f"No one can sign in unless the provider says that their address is verified. {_ENTRA_ADVICE}"
    return ""


def begin(request: HttpRequest) -> HttpResponse:
    with _provider() as (provider, _):
        redirect: HttpResponse = provider.authorize_redirect(request, links.absolute_url("sso-finish"))
        return redirect


def finish(request: HttpRequest) -> tuple[Member, timedelta]:
    """Whom the provider vouches for, and for how long that counts."""
    with _provider() as (provider, given):
        claims = _claims(request, provider, given)
    if given.claim == _EMAIL and not _is_email_verified(claims):
        detail = "The provider did not say that your email address is verified. Tell whoever runs this console."
        raise exceptions.Forbidden("unverified_email", detail if _VERIFIED in claims else f"{detail} {_ENTRA_ADVICE}")
    with Transaction() as tx:
        people = directory.at(authority.lock()).people.values()
        found = [
            person for person in people if person.roles and person.passkeys and _matches_account(person, claims, given)
        ]
        if len(found) != 1:
            raise exceptions.Forbidden(
                "unknown_account",
                "That account does not match exactly one person with a role and a passkey here. Ask an administrator.",
            )
        tx.record(kinds.SIGNED_IN, actor=found[0].id, subject=found[0].id, passkey=None)
    return found[0], given.ask_every


def _claims(request: HttpRequest, provider: Any, given: Settings) -> Mapping[str, Any]:
    """The numbers are sections of OpenID Connect Core 1.0."""
    from joserfc.errors import InvalidClaimError, MissingClaimError

    provider.server_metadata.pop("jwks", None)  # Authlib would go on trusting a key that has been withdrawn
    expected = {"iss": given.issuer, "aud": given.client_id}
    options = {name: {"essential": True, "values": [value]} for name, value in expected.items()}
    token = provider.authorize_access_token(request, claims_options=options)
    if "id_token" not in token:  # `userinfo` would be whatever the answer held, unchecked
        raise MissingClaimError("id_token")
    claims: Mapping[str, Any] = token["userinfo"]
    audiences = claims["aud"] if isinstance(claims["aud"], list) else [claims["aud"]]
    if any(each not in (given.client_id, *given.other_audiences) for each in audiences):  # 3.1.3.7
        raise InvalidClaimError("aud")
    says_if_verified = given.claim != _EMAIL or _VERIFIED in claims or _ENTRA_VERIFIED in claims
    if (given.claim in claims and says_if_verified) or "userinfo_endpoint" not in provider.server_metadata:
        return claims
    # A provider need not put these in the ID token (5.4). Authlib checks that the answer is about the same account.
    return dict(provider.userinfo(token=token))


def _is_email_verified(claims: Mapping[str, Any]) -> bool:
    """Entra ID lets a tenant give a user any address, so one that is not verified must never match a person."""
    if _VERIFIED in claims:
        return claims[_VERIFIED] is True
    return claims.get(_ENTRA_VERIFIED) in (True, "1", "true")


def _matches_account(person: Member, claims: Mapping[str, Any], given: Settings) -> bool:
    account, claimed = given.accounts.get(person.name, person.email), claims.get(given.claim)
    if not account or not isinstance(claimed, str):
        return False
    if given.claim != _EMAIL:
        return claimed == account
    # As bytes, so that no letter beyond ASCII is folded into one within it.
    return claimed.encode(errors="replace").lower() == account.encode().lower()


@contextmanager
def _provider() -> Iterator[tuple[Any, Settings]]:
    if not is_enabled():
        raise exceptions.NotFound("not_found", "This console has no single sign-on.")
    from authlib.common.errors import AuthlibBaseError
    from joserfc.errors import JoseError
    from requests import RequestException

    try:
        given = load()
        yield _client(given), given
    except ConfigError:
        detail = "Single sign-on is not set up properly. `countersign doctor` tells the operator why."
        raise exceptions.Unavailable("sso_mistaken", detail) from None
    except RequestException:
        logger.exception("The sign-on provider did not answer")
        raise exceptions.Unavailable(
            "no_provider", "The sign-on provider is not answering. Try again shortly."
        ) from None
    except (AuthlibBaseError, JoseError) as error:
        logger.warning("Single sign-on failed: %.40s", error.error)
        detail = (
            "The provider did not sign you in, or its answer is no longer good. Try again, or ask an administrator."
        )
        raise exceptions.Forbidden("not_vouched_for", detail) from None


def _client(given: Settings) -> Any:
    return _discover(given.issuer, given.client_id, given.client_secret)


@lru_cache(maxsize=1)
def _discover(issuer: str, client_id: str, client_secret: str) -> Any:
    """Raises ConfigError if what answers there is not that issuer, or would have secrets sent in the clear."""
    from authlib.integrations.base_client import MismatchingIssuerError
    from authlib.integrations.django_client import OAuth

    client = OAuth().register(
        "provider",
        client_id=client_id,
        client_secret=client_secret,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid email profile", "code_challenge_method": "S256", "default_timeout": 5},
    )
    try:
        found = client.load_server_metadata()
    except MismatchingIssuerError:
        found = {}
    if found.get("issuer") != issuer:
        raise ConfigError(
            ["issuer: The provider calls itself something else. Copy its name exactly, to the last slash."]
        )
    for name in {*_ENDPOINTS, *found.keys() & {"userinfo_endpoint"}}:
        if not re.match(f"{_SAFE_ORIGIN}(/|$)", str(found.get(name))):
            raise ConfigError([f"issuer: The provider gives no https address as its {name}."])
    return client
