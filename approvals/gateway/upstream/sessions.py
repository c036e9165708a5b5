"""A server's sessions: one for each agent, so that they share no state, and one that only lists the tools."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from approvals.gateway.upstream.base import NoReply, NotSent
from approvals.gateway.upstream.session import Session

LISTER = "tools"  # in the place of an agent's id
MAX_SESSIONS = 64
_IDLE_SECONDS = 1800
_MAX_AGE_SECONDS = 1  # of the list of tools that a call is checked against


class Sessions:
    def __init__(self, start: Callable[[str], Session]) -> None:
        self._start, self._lock = start, threading.Lock()
        self._by_agent: dict[str, Session] = {}
        self.definitions: dict[str, str] | None = None  # from the session that last had news of the tools
        self.tools_changed = threading.Event()
        self.last_words = ""  # of the last session that failed

    @contextmanager
    def use(self, agent: str, max_age: float = _MAX_AGE_SECONDS) -> Iterator[Session]:
        """With a fresh list of its tools. Raises NoReply before it yields, having called no tool."""
        try:
            session = self._ready(agent, max_age, probe=True)
        except _SessionLost as lost:
            # The server was restarted, or is an old one that stops at a request that it does not know.
            session = self._ready(agent, max_age, probe=not lost.was_new)
        try:
            yield session
        finally:
            self._release(session)
            if session.connection.tools_changed:
                self.tools_changed.set()

    def retire(self, agent: str, session: Session) -> None:
        """The agent's next call gets a new session, and this one is closed when its calls have ended."""
        with self._lock:
            if self._by_agent.get(agent) is session:
                del self._by_agent[agent]

    def refresh(self) -> None:
        """Asks for the tools again, and closes the sessions that are idle. Raises NoReply."""
        for agent, session in list(self._by_agent.items()):
            if not session.users and time.monotonic() > session.used_at + _IDLE_SECONDS:
                self._close_if_unused(agent, session)
            elif session.connection.tools_changed and agent != LISTER:
                with self.use(agent):
                    pass
        with self.use(LISTER, max_age=0):
            pass

    def close(self) -> None:
        for agent, session in list(self._by_agent.items()):
            self._close_if_unused(agent, session)

    def _ready(self, agent: str, max_age: float, *, probe: bool) -> Session:
        session, is_new = self._acquire(agent)
        try:
            if session.refresh_tools(max_age, probe=probe) and session.definitions != self.definitions:
                self.definitions = session.definitions
                self.tools_changed.set()
        except NoReply as error:
            is_lost = session.connection.has_ended
            self.last_words = session.connection.last_words
            self.retire(agent, session)
            self._release(session)
            raise _SessionLost(str(error), was_new=is_new) if is_lost else error from None
        return session

    def _acquire(self, agent: str) -> tuple[Session, bool]:
        with self._lock:
            session = self._by_agent.get(agent)
            is_new = not session or session.connection.has_ended
            if not session and len(self._by_agent) > MAX_SESSIONS:
                raise NotSent(f"{MAX_SESSIONS} agents are using this server already.")
            if not session or is_new:
                session = self._by_agent[agent] = self._start(agent)
            session.users += 1
            return session, is_new

    def _release(self, session: Session) -> None:
        with self._lock:
            session.users -= 1
            session.used_at = time.monotonic()
            is_done = not session.users and session not in self._by_agent.values()
        if is_done:
            session.connection.close()

    def _close_if_unused(self, agent: str, session: Session) -> None:
        with self._lock:
            session.users += 1
        self.retire(agent, session)
        self._release(session)


class _SessionLost(NoReply):
    def __init__(self, why: str, *, was_new: bool) -> None:
        super().__init__(why)
        self.was_new = was_new
