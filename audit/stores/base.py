"""What a state store offers. Each write is acknowledged when it returns."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager


class StoreUnavailable(OSError):
    """A write that raises this may or may not have been made."""


class WriteConflict(StoreUnavailable):
    """Another machine wrote since this one read."""


class CounterTable(ABC):
    """Many numbers that only ever rise. Names are 32 hexadecimal digits of a hash; one that was never raised has 0."""

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def read(self, names: Collection[str]) -> dict[str, int]: ...

    @abstractmethod
    def raise_to(self, numbers: Mapping[str, int], *, sync: bool = False) -> None:
        """Without `sync`, a power cut can leave a number lower than it was raised to, but never higher."""

    @abstractmethod
    def names(self) -> Iterator[str]: ...

    @abstractmethod
    def clear(self) -> None: ...


class Store(ABC):
    """Holds three kinds of thing, by name: short texts, files that only grow, and tables of counters."""

    is_remote: bool

    @abstractmethod
    def locked(self, name: str, *, seconds: float | None = None) -> AbstractContextManager[None]:
        """Keeps out this machine's other processes. A write that loses to another machine raises WriteConflict."""

    @abstractmethod
    def load(self, name: str) -> str | None: ...

    @abstractmethod
    def replace(self, name: str, text: str, *, previous: str | None) -> None:
        """Whole or not at all. The caller holds `locked`, and has read `previous` under it."""

    @abstractmethod
    def touch(self, name: str) -> None: ...

    @abstractmethod
    def written_at(self, name: str) -> float | None:
        """When a text was last replaced or touched, in seconds since 1970."""

    def read_counter(self, name: str) -> int:
        """A number that only ever rises."""
        return int(self.load(name) or 0)

    @abstractmethod
    def raise_counter(self, name: str, number: int) -> None: ...

    @abstractmethod
    def size(self, name: str) -> int: ...

    @abstractmethod
    def read(self, name: str, start: int = 0) -> Iterator[bytes]:
        """A growing file, in pieces of any length. A negative start counts from its end."""

    @abstractmethod
    def append(self, name: str, data: bytes) -> int:
        """Safe beside other writers. Returns the size that the file has reached."""

    @abstractmethod
    def append_at(self, name: str, offset: int, data: bytes) -> None:
        """The caller holds `locked`, and has seen the file's last whole record end at `offset`."""

    @abstractmethod
    def table(self, name: str) -> CounterTable: ...
