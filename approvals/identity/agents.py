"""Adds agents, issues their tokens, and recognises them."""

import secrets
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.utils import timezone

from approvals.core import exceptions
from approvals.identity import directory, people
from approvals.identity.authority import AuthorityTransaction
from approvals.identity.models import Agent, Token
from audit.proof import canonical, kinds
from audit.seals import intact

TOKEN_PREFIX = "cs_"
DEFAULT_CAPS = {"most_a_minute": 1000, "most_open": 5000, "upload_mb_a_day": 2000}
DEFAULT_TOKEN_DAYS = 90
REMIND_BEFORE = timedelta(days=14)


def save_agent(
    tx: AuthorityTransaction,
    *,
    actor: str,
    id: str = "",
    name: str,
    owner: str,
    actions: Iterable[str],
    most_a_minute: int | None = None,
    most_open: int | None = None,
    upload_mb_a_day: int | None = None,
) -> Agent:
    fields = {"name": name, "actions": sorted(actions), "most_a_minute": most_a_minute, "most_open": most_open}
    former_quota = Agent.objects.filter(id=id).values_list("upload_mb_a_day", flat=True).first()
    agent = Agent(id=id or people.new_id("agent"), owner_id=owner, upload_mb_a_day=upload_mb_a_day, **fields)
    agent.save()
    tx.record(kinds.AGENT_SET, actor=actor, subject=agent.id, owner=owner, **fields)
    if upload_mb_a_day != former_quota:
        tx.record(kinds.UPLOAD_QUOTA_SET, actor=actor, subject=agent.id, mb_a_day=upload_mb_a_day)
    return agent


def retire(tx: AuthorityTransaction, id: str, *, actor: str) -> None:
    """For good. Its row stays, as the record names it."""
    for token in intact(Token.objects.filter(agent=id)):
        if token.is_live(tx.now):
            revoke_token(tx, token.id, actor=actor)
    agent = Agent.objects.get(id=id)
    agent.check_seal()
    agent.actions, agent.retired_at = [], tx.now
    agent.save()
    tx.record(kinds.AGENT_RETIRED, actor=actor, subject=id)


def new_token() -> str:
    return TOKEN_PREFIX + secrets.token_urlsafe(32)


def token_digest(token: str) -> str:
    """A token is 256 random bits, so a fast hash is as good as a slow one."""
    return canonical.digest(token.encode())


def issue_token(
    tx: AuthorityTransaction,
    agent: str,
    digest: str,
    *,
    actor: str,
    expires_at: datetime | None = None,
    label: str = "",
) -> Token:
    token = Token.objects.create(
        id=people.new_id("token"),
        agent_id=agent,
        digest=digest,
        label=label,
        issued_by=actor,
        added_at=tx.now,
        expires_at=expires_at,
    )
    expiry = canonical.timestamp(expires_at) if expires_at else None
    tx.record(kinds.TOKEN_ISSUED, actor=actor, subject=agent, token=token.id, expires_at=expiry)
    return token


def shorten_token(tx: AuthorityTransaction, id: str, expires_at: datetime, *, actor: str) -> None:
    """Brings its expiry forward, and never back."""
    token = Token.objects.get(id=id)
    token.check_seal()
    if not token.expires_at or expires_at < token.expires_at:
        token.expires_at = expires_at
        token.save()
        expiry = canonical.timestamp(expires_at)
        tx.record(kinds.TOKEN_LIMITED, actor=actor, subject=token.agent_id, token=token.id, expires_at=expiry)


def revoke_token(tx: AuthorityTransaction, id: str, *, actor: str) -> None:
    token = Token.objects.get(id=id)
    token.revoked_at = tx.now
    token.save()
    tx.record(kinds.TOKEN_REVOKED, actor=actor, subject=token.agent_id, token=token.id)


def expiring_tokens(known: directory.Directory, now: datetime) -> list[Token]:
    """Those that expire soon, and that no newer token outlasts. None is listed in the first half of its life."""
    live = [token for token in known.tokens.values() if token.is_live(now)]
    return [
        token
        for token in live
        if token.expires_at
        and token.expires_at - now <= min(REMIND_BEFORE, (token.expires_at - token.added_at) / 2)
        and not any(_replaces(other, token) for other in live)
    ]


def _replaces(new: Token, old: Token) -> bool:
    return new.agent_id == old.agent_id and new.added_at >= old.added_at and new.ends_at > old.ends_at


def had_token_throughout(known: directory.Directory, agent: str, start: datetime, end: datetime) -> bool:
    """Whether the agent had a live token at every moment in between."""
    covered_until = start
    tokens = [token for token in known.tokens.values() if token.agent_id == agent]
    for token in sorted(tokens, key=lambda token: token.added_at):
        if token.added_at <= covered_until:
            covered_until = max(covered_until, token.ends_at)
    return covered_until > end


def authenticate(authorization: str, known: directory.Directory) -> Agent:
    """The agent that an Authorization header belongs to."""
    return known.agents[live_token(authorization, known).agent_id]


def live_token(authorization: str, known: directory.Directory) -> Token:
    scheme, _, secret = authorization.strip().partition(" ")
    if scheme.lower() != "bearer":
        raise exceptions.Unauthenticated("no_token", "Send the header Authorization: Bearer <token>.")
    token = known.tokens.get(token_digest(secret.strip()))
    if not token:
        detail = (
            "That token is not active here. A new token works only once an administrator has signed for it."
            " If one has, check that you sent all of it, to the right console."
        )
        raise exceptions.Unauthenticated("unknown_token", detail)
    if not token.is_live(timezone.now()):
        raise exceptions.Unauthenticated(
            "ended_token", "That token has expired or was revoked. Ask for a new one.", subject=token.agent_id
        )
    return token
