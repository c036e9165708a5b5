"""The version of everything that grants or limits authority: people, keys, agents, policy, budgets.

All of that is small and rarely changes, so each process keeps it in memory, by version. Triggers take an
exclusive lock and change the version on any write to it; `lock` takes the same lock shared. So a revocation
is either seen by a dispatch, or waits until that dispatch has committed.

Each row is sealed, and so is the set of them, with a generation that is also kept outside the database. So SQL
access alone can neither alter a row, nor delete a freeze, nor put back a key from before its revocation.
"""

import secrets
from collections.abc import Callable, Sequence
from typing import NewType

from django.apps import apps
from django.db import transaction

from approvals.core.batching import BatchLoader
from approvals.identity import queries
from approvals.identity.models import Authoritative, AuthorityVersion
from audit import alarms, guards, keys, log, stores
from audit.seals import intact

SUBJECT = "authority"
ROLLED_BACK = "people, keys, policy or budgets are older than the console has known them"

# A process that hangs, or whose machine is cut off, would otherwise hold its locks and stop all the others.
IDLE_TRANSACTION_TIMEOUT = "30s"
LOCK_TIMEOUT = "15s"  # for the authority lock
LATER_LOCK_TIMEOUT = "5s"  # for each lock after it, as a change to authority may be waiting for this transaction

_PROVISIONAL = "provisional authority"

Version = NewType("Version", str)


def version() -> Version:
    return Version(queries.authority_version())


@BatchLoader
def _load_version(requests: Sequence[None]) -> list[Version]:
    return [version()] * len(requests)


def batched_version() -> Version:
    """The same, read once for all the requests that are served together."""
    return _load_version(None)


def lock(*, exclusive: bool = False) -> Version:
    """The present version. No one else can change it until this transaction ends."""
    return Version(
        queries.lock_authority(
            exclusive=exclusive,
            idle_timeout=IDLE_TRANSACTION_TIMEOUT,
            timeout=LOCK_TIMEOUT,
            later_timeout=LATER_LOCK_TIMEOUT,
        )
    )


class VersionCache[T]:
    """Decorates a function that reads authority from the database, and keeps its results for the last two versions.

    A result is kept only if the database still shows that version after it was read. A transaction that has
    written to authority sees another, so nothing that it may yet roll back is kept under the committed version.
    """

    def __init__(self, read: Callable[[Version], T]) -> None:
        self._read = read
        self._results: dict[Version, T] = {}

    def __call__(self, requested: Version) -> T:
        results = self._results  # replaced and never altered, so threads need no lock
        if requested in results:
            return results[requested]
        result = self._read(requested)
        if version() == requested:
            self._results = dict([*self._results.items()][-1:]) | {requested: result}
        return result

    def cache_clear(self) -> None:
        self._results = {}


class AuthorityTransaction(log.Transaction):
    """A transaction that changes authority. It seals the set of rows again, unless that seal was already broken."""

    def __init__(self, *, changes_authority: bool = True) -> None:
        super().__init__()
        self.changes_authority = changes_authority

    def _begin(self) -> None:
        self.version = lock(exclusive=self.changes_authority)
        self._is_provisional = False
        try:
            self._reseals = self.changes_authority and is_intact(self.version)
        except stores.StoreUnavailable:
            if not stores.is_urgent():
                raise
            self._reseals, self._is_provisional = False, is_sealed(self.version)

    def _finish(self) -> None:
        super()._finish()
        if self._reseals:
            reseal(after=_generation(self.version))
        elif self._is_provisional:
            _seal_provisionally(_generation(self.version))


def is_intact(version: Version) -> bool:
    """Whether no row was added, taken away or put back behind the console's back. Call `lock` first."""
    if is_rolled_back(version):
        alarms.raise_alarm(SUBJECT, ROLLED_BACK)
        return False
    if sealed := is_sealed(version):
        _save_generation_on_commit(_generation(version))
    return sealed


def is_rolled_back(version: Version) -> bool:
    return _generation(version) < stores.current().read_counter(SUBJECT)


def reseal(*, after: int | None = None) -> None:
    """Declares the authority that is stored now to be the console's own. `after` spares asking the store."""
    in_database = _generation(lock(exclusive=True))
    generation = max(in_database, stores.current().read_counter(SUBJECT) if after is None else after) + 1
    AuthorityVersion.objects.update(value=secrets.token_hex(16), generation=generation, seal=_seal(generation))
    _save_generation_on_commit(generation)


def _seal_provisionally(generation: int) -> None:
    """For a freeze while the state store is silent. The generation stays, as a higher one could hide a rollback."""
    seal = _seal(generation, _PROVISIONAL)
    AuthorityVersion.objects.update(value=secrets.token_hex(16), generation=generation, seal=seal)


def confirm_provisional_seal() -> None:
    """Gives such a freeze a generation of its own, once the store answers."""
    if _is_provisional(current := version()) and not is_rolled_back(current):
        with AuthorityTransaction():
            pass


@VersionCache
def _is_provisional(version: Version) -> bool:
    row = AuthorityVersion.objects.get()
    return bool(row.seal) and row.seal == _seal(row.generation, _PROVISIONAL)


def _save_generation_on_commit(generation: int) -> None:
    """The change has happened even if the data folder is full. The next `is_intact` catches up, before any dispatch."""
    transaction.on_commit(lambda: stores.current().raise_counter(SUBJECT, generation), robust=True)


def verify_seals() -> None:
    """Looks for changes that were made with the triggers switched off, and so changed no version."""
    with log.Transaction():
        is_sealed.cache_clear()
        is_intact(lock())
    for model in _tables():
        intact(model._default_manager.iterator())


@VersionCache
def is_sealed(version: Version) -> bool:
    row = AuthorityVersion.objects.get()
    if row.seal != _seal(row.generation) and row.seal != _seal(row.generation, _PROVISIONAL):
        alarms.raise_alarm(SUBJECT, "people, keys, policy or budgets were added or removed outside the console")
        return False
    return True


def _seal(generation: int, purpose: str = "authority") -> str:
    digest = queries.digest_of_seals(_tables())
    if not digest and not generation:  # a console that has not been set up
        return ""
    return keys.mac(purpose, generation, digest and digest.hex())


def _generation(version: Version) -> int:
    return int(version.partition(" ")[0])


def _tables() -> list[type[Authoritative]]:
    return [model for model in apps.get_models() if issubclass(model, Authoritative)]


watch = guards.watch_authority  # released migrations import it by this name
