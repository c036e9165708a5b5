"""Who is who: people with their roles and passkeys, agents with their tokens."""
