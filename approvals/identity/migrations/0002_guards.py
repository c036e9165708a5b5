from django.db import migrations

from approvals.identity import authority
from audit import guards

# Each statement of a volatile function sees what was committed while it waited for the lock.
VERSION = """
INSERT INTO identity_authorityversion (id, value, generation, seal) VALUES (1, gen_random_uuid(), 0, '');

CREATE FUNCTION identity_hold_authority(exclusive boolean) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF exclusive THEN
        PERFORM pg_advisory_xact_lock(1, 1);
    ELSE
        PERFORM pg_advisory_xact_lock_shared(1, 1);
    END IF;
    RETURN (SELECT generation || ' ' || value FROM identity_authorityversion);
END $$;

CREATE FUNCTION identity_change_authority() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM identity_hold_authority(true);
    UPDATE identity_authorityversion SET value = gen_random_uuid();
    RETURN NULL;
END $$;
"""
TABLES = [f"identity_{name}" for name in ("person", "grant", "passkey", "invitation", "agent", "token", "freeze")]


class Migration(migrations.Migration):
    dependencies = [("identity", "0001_initial"), ("audit", "0002_guards")]
    operations = [
        migrations.RunSQL([VERSION]),
        *(authority.watch(table) for table in TABLES),
        *(guards.refuse(table, "DELETE OR TRUNCATE") for table in TABLES),
    ]
