"""Each check returns what to mend, or nothing."""

from collections.abc import Callable, Iterator

from django.conf import settings
from django.core import checks
from django.core.management.base import CommandError

from approvals.core import confinement, disk_space, endpoints
from approvals.execution import folder_check
from approvals.execution.executors import config
from approvals.identity import authority, directory
from approvals.identity.models import ADMINISTRATOR
from approvals.notifications import config as notifications
from approvals.operations import broker, database_role, heartbeat, metrics, sso, stopped_queues
from approvals.oversight import witnesses
from approvals.policy import store
from approvals.policy.yaml_file import ConfigError
from approvals.proposals import set_aside
from approvals.site import data_folder, queries, startup
from audit import alarms, stores
from audit.models import Alarm

OK, WARNING, FAULT = "ok", "warning", "fault"


def examine() -> Iterator[tuple[str, str, str]]:
    for subject, severity, check in _CHECKS:
        advice = check()
        yield severity if advice else OK, subject, advice
        if advice and check is _database:
            return  # the rest would ask it too


def _https() -> str:
    if not settings.IS_HTTPS:
        return "The origin is not https, so the console is for this machine alone."
    found = checks.run_checks(include_deployment_checks=True)
    return " ".join(each.msg for each in found if not each.is_silenced())


def _secrets() -> str:
    private = [
        settings.DATA_DIR / "secrets",
        settings.DATA_DIR / data_folder.SETTINGS_FILE,
        *settings.DATA_DIR.glob("*.yaml"),
    ]
    exposed = [
        str(path)
        for path in private
        if path.exists() and path.stat().st_mode & settings.DATA_DIR.stat().st_mode & 0o007
    ]
    return f"Any user can get at them. Run: chmod o= {' '.join(exposed)}" if exposed else ""


def _data_folder_space() -> str:
    return "" if disk_space.data_folder_has_space() else f"{settings.DATA_DIR} is full, or cannot be written."


def _state_store() -> str:
    try:
        stores.current().raise_counter(folder_check.FILE, 0)  # changes nothing, but a bucket is tried for writing
    except stores.StoreUnavailable as error:
        return f"{error}\nNothing is sent meanwhile."
    return ""


def _executors() -> str:
    try:
        config.load()
    except ConfigError as mistakes:
        return f"{config.path()}:\n{mistakes}"
    except PermissionError:
        return f"{config.path()} cannot be read. Run `countersign doctor` as the workers' user and group."
    return ""


def _notifications() -> str:
    try:
        notifications.load()
    except ConfigError as mistakes:
        return f"{notifications.path()}:\n{mistakes}"
    return ""


def _witnesses() -> str:
    try:
        return " ".join(f"{each.name}: {each.problem}" for each in witnesses.states() if each.problem)
    except ConfigError as mistakes:
        return f"{witnesses.path()}:\n{mistakes}"


def _fact_sources() -> str:
    try:
        sources = store.in_force(authority.version()).sources
    except alarms.Tampered:
        return "The policy in force cannot be read."
    names = [name for name, source in sources.items() if source.is_cleartext]
    return f"These are never asked: {', '.join(names)}. {endpoints.USE_HTTPS}." if names else ""


def _previews() -> str:
    try:
        confinement.check()
    except (confinement.Unavailable, confinement.Failed) as error:
        return f"Attachments get no preview. {error}"
    return ""


def _single_sign_on() -> str:
    try:
        return sso.configuration_problem() if sso.is_enabled() else ""
    except ConfigError as mistakes:
        return f"{sso.path()}:\n{mistakes}"


def _single_sign_on_claims() -> str:
    try:
        return sso.claims_advice() if sso.is_enabled() else ""
    except ConfigError:  # which the check before this one reports
        return ""


def _database() -> str:
    try:
        startup.check()
    except CommandError as error:
        return str(error)
    return ""


def _database_space() -> str:
    if disk_space.database_was_recently_full():
        return "A write found no room in the last minute. Free some on PostgreSQL's disk."
    return ""


def _durability() -> str:
    off = queries.durability_settings_that_are_off()
    return " ".join(f"Turn {name} on, or a crash can lose what was acknowledged." for name in off)


def _role() -> str:
    if database_role.can_alter_log():
        return "It could alter the log. Give the console a role of its own: `countersign grant`."
    return ""


def _broker() -> str:
    advice = "It does not answer, so webhooks, notifications and other scheduled tasks wait. Check CELERY_BROKER_URL."
    return "" if broker.is_reachable() else advice


def _worker() -> str:
    if heartbeat.is_late():
        return "None is running. Start `countersign worker` on this data folder."
    if metrics.checkpoint_lag() > 60:
        return "The log is not being signed. Read the worker's output."
    return ""


def _queues() -> str:
    stopped = [f"{name} ({wait.total_seconds():,.0f} s)" for name, wait in stopped_queues.find().items()]
    advice = "Read the worker's output, and check that it has each executor."
    return f"Work is due and is not being done: {', '.join(stopped)}. {advice}" if stopped else ""


def _set_aside() -> str:
    rows = set_aside.current()
    named = ", ".join(f"{row.proposal_id} ({row.queue}: {row.error})" for row in rows[:3])
    return named and f"Proposals that raised an error: {rows.count()}, such as {named}. See Needs attention."


def _alarms() -> str:
    return " ".join(f"{alarm.subject}: {alarm.cause}." for alarm in Alarm.objects.order_by("-id")[:3])


def _administrators() -> str:
    able = sum(ADMINISTRATOR in each.roles and bool(each.passkeys) for each in directory.current().people.values())
    return f"{able} can sign, and a change to the set-up takes two." if able < 2 else ""


_CHECKS: list[tuple[str, str, Callable[[], str]]] = [
    ("https", WARNING, _https),
    ("secrets", FAULT, _secrets),
    ("data folder", FAULT, _data_folder_space),
    ("state store", FAULT, _state_store),
    ("executors", FAULT, _executors),
    ("notifications", FAULT, _notifications),
    ("previews", WARNING, _previews),
    ("sign-in", FAULT, _single_sign_on),
    ("sign-in claims", WARNING, _single_sign_on_claims),
    ("database", FAULT, _database),
    ("database disk", FAULT, _database_space),
    ("durability", WARNING, _durability),
    ("database role", WARNING, _role),
    ("fact sources", FAULT, _fact_sources),
    ("witnesses", WARNING, _witnesses),
    ("broker", WARNING, _broker),
    ("worker", FAULT, _worker),
    ("queues", FAULT, _queues),
    ("set aside", FAULT, _set_aside),
    ("alarms", FAULT, _alarms),
    ("administrators", WARNING, _administrators),
]
