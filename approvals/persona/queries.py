"""Raw SQL for what a submission, a step or an approval needs to know of runs and profiles."""

from collections.abc import Collection

from approvals.persona.models import Profile, Run, StepKey
from audit import sql


def run_by_id(id: str) -> Run | None:
    return next(iter(sql.select(Run, "WHERE id = %s", id)), None)


def step_by_key(key: str) -> StepKey | None:
    return next(iter(sql.select(StepKey, "WHERE key = %s", key)), None)


def insert_profile_if_new(profile: Profile) -> None:
    sql.rows(
        "INSERT INTO persona_profile (id, agent, model, prompt, tools, first_seen_at)"
        " VALUES (%s, %s, %s, %s, %s, %s) ON CONFLICT DO NOTHING",
        profile.id,
        profile.agent,
        profile.model,
        profile.prompt,
        profile.tools,
        profile.first_seen_at,
    )


def last_approved_profiles(agents: Collection[str]) -> dict[str, str]:
    return dict(sql.rows("SELECT agent, profile FROM persona_lastapproved WHERE agent = ANY(%s)", list(agents)))


def set_last_approved_profile(agent: str, profile: str) -> None:
    """Where nothing has changed, this takes no lock for other approvals to wait on."""
    sql.rows(
        "INSERT INTO persona_lastapproved (agent, profile) SELECT %s, %s"
        " WHERE NOT EXISTS (SELECT FROM persona_lastapproved WHERE agent = %s AND profile = %s)"
        " ON CONFLICT (agent) DO UPDATE SET profile = excluded.profile",
        agent,
        profile,
        agent,
        profile,
    )
