"""Objects in an S3-compatible bucket. Machines agree by conditional writes, so none ever holds a lock there."""

import random
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple

from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError
from obstore.store import S3Store

from audit.stores.base import StoreUnavailable, WriteConflict

if TYPE_CHECKING:
    from obstore import PutMode

_REST_SECONDS = 1  # after a failure, so that callers do not pile up behind a store that is silent
_PROBE = "probe"


class Stored(NamedTuple):
    data: bytes
    etag: str | None
    written_at: float


class Bucket:
    def __init__(self, url: str, endpoint: str, region: str, key_id: str, secret: str, *, seconds: float) -> None:
        self.url, self._seconds = url, seconds
        self._resting_until = 0.0
        self._honours_conditions = False
        self._client = S3Store.from_url(
            url,
            endpoint=endpoint,
            region=region,
            access_key_id=key_id,
            secret_access_key=secret,
            client_options={"timeout": timedelta(seconds=seconds), "allow_http": endpoint.startswith("http://")},
            retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=seconds / 2)},
        )

    def get(self, key: str) -> Stored | None:
        with self._calling():
            try:
                found = self._client.get(key)
            except FileNotFoundError:
                return None
            meta = found.meta
            return Stored(bytes(found.bytes()), meta["e_tag"], meta["last_modified"].timestamp())

    def put(self, key: str, data: bytes) -> None:
        with self._calling():
            self._client.put(key, data, use_multipart=False)

    def update(self, key: str, change: Callable[[bytes | None], bytes | None]) -> None:
        """Stores what `change` makes of the object, unless that is None. It is asked again if another writer wins."""
        self.require_conditional_writes()
        deadline, pause = time.monotonic() + self._seconds, 0.005
        while True:
            before = self.get(key)
            after = change(before.data if before else None)
            if after is None or self._put_if(key, after, {"e_tag": before.etag} if before else "create"):
                return
            if time.monotonic() > deadline:
                raise WriteConflict(f"Other processes keep writing {key} in {self.url}.")
            time.sleep(random.uniform(0, pause))
            pause = min(2 * pause, 0.1)

    def require_conditional_writes(self) -> None:
        """Some stores take a condition and ignore it. There, one machine would overwrite another's entries."""
        if not self._honours_conditions:
            self.put(_PROBE, b"")
            if self._put_if(_PROBE, b"", "create") or self._put_if(
                _PROBE, b"", {"e_tag": f'"{secrets.token_hex(16)}"'}
            ):
                raise StoreUnavailable(f"{self.url} ignores If-Match or If-None-Match, so it cannot hold the state.")
            self._honours_conditions = True

    def _put_if(self, key: str, data: bytes, condition: PutMode) -> bool:
        with self._calling():
            try:
                self._client.put(key, data, mode=condition, use_multipart=False)
            except AlreadyExistsError, PreconditionError:
                return False
            return True

    @contextmanager
    def _calling(self) -> Iterator[None]:
        if time.monotonic() < self._resting_until:
            raise StoreUnavailable(f"The state store {self.url} failed a moment ago.")
        try:
            yield
        except (BaseError, OSError) as error:
            self._resting_until = time.monotonic() + _REST_SECONDS
            cause = str(error).partition("\n")[0]
            raise StoreUnavailable(f"The state store {self.url} cannot be used: {cause}") from None
