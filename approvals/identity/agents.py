"""Adds agents, issues their tokens, and recognises them."""

import secrets
from collections.abc import Iterable
from datetime import datetime

from django.utils import timezone

from approvals import refusals
from approvals.identity import people, roster
from approvals.identity.models import Agent, Token
from audit.log import Transaction
from audit.proof import canonical, kinds

TOKEN_PREFIX = "cs_"


def add(log: Transaction, *, actor: str, name: str, owner: str, actions: Iterable[str]) -> Agent:
    agent = Agent.objects.create(id=people.new_id("agent"), name=name, owner_id=owner, actions=sorted(actions))
    log.record(kinds.AGENT_ADDED, actor=actor, subject=agent.id, name=name, owner=owner, actions=agent.actions)
    return agent


def new_token() -> str:
    return TOKEN_PREFIX + secrets.token_urlsafe(32)


def digest_of(token: str) -> str:
    """A token is 256 random bits, so a fast hash is as good as a slow one."""
    return canonical.digest(token.encode())


def issue_token(log: Transaction, agent: str, digest: str, *, actor: str, expires_at: datetime | None = None) -> Token:
    token = Token.objects.create(
        id=people.new_id("token"), agent_id=agent, digest=digest, added_at=log.now, expires_at=expires_at
    )
    expiry = expires_at and canonical.timestamp(expires_at)
    log.record(kinds.TOKEN_ISSUED, actor=actor, subject=agent, token=token.id, expires_at=expiry)
    return token


def authenticate(authorization: str) -> Agent:
    """The agent that an Authorization header belongs to."""
    scheme, _, secret = authorization.strip().partition(" ")
    if scheme.lower() != "bearer":
        raise refusals.Unauthenticated("no_token", "Send the header Authorization: Bearer <token>.")
    known = roster.current()
    token = known.tokens.get(digest_of(secret.strip()))
    if not token:
        raise refusals.Unauthenticated("unknown_token", "This console did not issue that token.")
    if not token.is_live(timezone.now()):
        raise refusals.Unauthenticated(
            "ended_token", "That token has expired or was revoked. Ask for a new one.", subject=token.agent_id
        )
    return known.agents[token.agent_id]
