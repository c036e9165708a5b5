"""What must hold before a web server or a worker starts on a database."""

import pkgutil
from contextlib import suppress
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management.base import CommandError
from django.db import DatabaseError, connection

from approvals.execution import folder_check
from approvals.identity import authority
from approvals.identity.models import Person
from approvals.operations import database_role, state_copy
from approvals.site import bootstrap, child_processes, queries
from approvals.site.worker.failures import run_logging_failure
from audit import checkpoints, state, stores, timeline
from audit.proof import kinds


def require_valid() -> None:
    if not child_processes.is_supervised():  # the demo starts its servers while it is still preparing their database
        check()
        run_logging_failure(folder_check.advance)
        connection.close()


def check(*, with_store: bool = True) -> None:
    """Raises CommandError, which says what to do. It changes nothing, so a mistake leaves no alarm behind."""
    try:
        _check_migrations()
        if not bootstrap.is_founded():
            raise CommandError("This console is not set up. Run `countersign init`.")
        _check_folder()
        if with_store:
            with suppress(stores.StoreUnavailable):  # it starts all the same, so that people can freeze
                _check_store()
        _check_relying_party()
    except bootstrap.WrongFolder as error:
        raise CommandError(str(error)) from None
    except DatabaseError as error:
        message = database_role.explain(error, "Has the database's owner run `countersign grant` for this role?")
        raise CommandError(f"The database at DATABASE_URL cannot be used. {message}") from None


def _check_migrations() -> None:
    if "django_migrations" not in connection.introspection.table_names():
        raise CommandError("The database is empty. Run `countersign init`, or `countersign restore`.")
    # By name alone: Django's loader would import every migration, and keep it in memory.
    shipped = {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path) / "migrations")])
    }
    if pending := shipped - queries.applied_migrations():
        names = ", ".join(sorted(map(".".join, pending)))
        raise CommandError(f"The database lacks {names}. Run `countersign migrate` as its owner.")


def _check_folder() -> None:
    # One broken seal is tampering, which is for an alarm to tell. If none fits, the secret is another.
    people = list(Person.objects.all()[:20])
    stored = [person.seal for person in people]
    for person in people:
        person.reseal()
    if people and not any(person.seal in stored for person in people):
        raise bootstrap.WrongFolder(
            f"{settings.DATA_DIR}/secrets/console, or secrets/names, is not the secret that sealed this database."
        )


def _check_store() -> None:
    store = stores.current()
    if not store.is_remote and (bucket := state.load(state_copy.MOVED)):
        raise bootstrap.WrongFolder(f"This console's state was moved to {bucket}. Set COUNTERSIGN_STATE_URL.")
    note = checkpoints.newest()
    if store.is_remote and note and not note.startswith(f"{settings.LOG_ORIGIN}\n"):
        raise bootstrap.WrongFolder(f"{store} belongs to another console. Check COUNTERSIGN_STATE_URL.")
    if note or store.read_counter(authority.SUBJECT):
        return
    if store.is_remote:
        raise bootstrap.WrongFolder(
            f"{store} has no record of what this console signed and sent. "
            "Check COUNTERSIGN_STATE_URL, or run `countersign move_state` where the data folder has that record."
        )
    raise bootstrap.WrongFolder(
        f"{settings.DATA_DIR} has this console's secrets, but not its record of what was signed and sent. "
        "Every process must share one data folder, or one COUNTERSIGN_STATE_URL. "
        "To move a console, use `countersign backup` and `restore`."
    )


def _check_relying_party() -> None:
    founded = timeline.newest(1, named=[kinds.FOUNDED.name])[0].body or {}
    if founded["rp_id"] != settings.RP_ID:
        raise CommandError(
            f"Every passkey here was made for {founded['rp_id']}, and none would work at {settings.RP_ID}. "
            f"Set COUNTERSIGN_ORIGIN back to {founded['origin']}."
        )
