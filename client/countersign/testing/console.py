"""A throw-away console, and reviewers who sign as a browser would. There is no back door."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sysconfig
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal

import httpx

from countersign.clients import Client
from countersign.errors import Refused
from countersign.results import JSON, Proposal, Status
from countersign.testing.passkey import Passkey
from countersign.wire import Deadline

Decision = Literal["approve", "reject", "request_changes", "abstain"]

# The settings of the program under test, which must not lead the console to its database.
_NOT_INHERITED = ("DATABASE_URL", "CELERY_", "DJANGO_", "COUNTERSIGN_")


class Reviewer:
    def __init__(self, url: str, invitation: str) -> None:
        self.http = httpx.Client(base_url=url, trust_env=False, timeout=30)
        self.passkey = Passkey(url)
        self.http.get("/sign-in")  # for the CSRF cookie
        options = self._post(f"{invitation}/begin", {})["options"]
        self._post(f"{invitation}/finish", {"credential": self.passkey.create(options)})

    def decide(self, decision: Decision, *proposals: Proposal, comment: str | None = None) -> None:
        items = [
            {"proposal": p.id, "fingerprint": p.fingerprint, "assessment": p.reply["assessment"]} for p in proposals
        ]
        begun = self._post("/sign/begin", {"decision": decision, "items": items, "comment": comment})
        self._post("/sign/finish", {"statement": begun["statement"], "credential": self.passkey.get(begun["options"])})

    def _post(self, path: str, body: JSON) -> JSON:
        response = self.http.post(path, json=body, headers={"X-CSRFToken": self.http.cookies["csrftoken"]})
        if response.is_error:
            raise Refused(response.json())
        return dict(response.json())


class Console:
    def __init__(self, entrance: JSON, folder: Path, exits: ExitStack) -> None:
        self.folder = folder
        self.url: str = entrance["url"]
        self.token: str = entrance["agent_token"]
        self.client = exits.enter_context(Client(self.url, self.token))
        self._invitations, self._exits = entrance["invitations"], exits
        self._people: dict[str, Reviewer] = {}

    def person(self, handle: str = "reviewer-1") -> Reviewer:
        """One of reviewer-1 to reviewer-3, compliance, admin-1 and admin-2."""
        if handle not in self._people:
            self._people[handle] = Reviewer(self.url, self._invitations[handle])
            self._exits.callback(self._people[handle].http.close)
        return self._people[handle]

    def approve(self, *proposals: Proposal, by: str = "reviewer-1") -> None:
        self.person(by).decide("approve", *proposals)

    def reject(self, *proposals: Proposal, comment: str = "No.", by: str = "reviewer-1") -> None:
        self.person(by).decide("reject", *proposals, comment=comment)

    def request_changes(self, *proposals: Proposal, comment: str, by: str = "reviewer-1") -> None:
        self.person(by).decide("request_changes", *proposals, comment=comment)

    def waiting(self, count: int = 1, *, timeout: float = 30) -> list[Proposal]:
        """The proposals that wait for reviewers, oldest first, once there are at least so many."""
        deadline = Deadline(timeout)
        while True:
            if len(found := self.client.proposals(Status.PROPOSAL, limit=500).proposals) >= count:
                return found[::-1]
            if not deadline.left:
                raise TimeoutError(f"{len(found)} proposals are waiting, not {count}.")
            time.sleep(0.02)

    @contextmanager
    def reviewing(self, judge: Callable[[JSON], bool] = lambda parameters: True) -> Iterator[list[Proposal]]:
        """Approves or rejects in the background, as `judge` says of each proposal's parameters. Yields those seen."""
        seen: list[Proposal] = []
        done = threading.Event()

        def review() -> None:
            try:
                while not done.wait(0.02):
                    for proposal in self.waiting(0):
                        if proposal.fingerprint not in {each.fingerprint for each in seen}:
                            seen.append(proposal)
                            approves = judge(self.client.document(proposal)["parameters"])
                            (self.approve if approves else self.reject)(proposal)
            except BaseException:
                self.clear()  # or the agent would wait for ever, and the error never show
                raise

        with ThreadPoolExecutor(1) as pool:
            reviewer = pool.submit(review)
            try:
                yield seen
            finally:
                done.set()
                reviewer.result()

    def clear(self) -> None:
        """Withdraws whatever is open."""
        unsent = (Status.PROPOSAL, Status.CHANGES_REQUESTED, Status.UNFUNDED, Status.AUTHORIZED)
        while found := self.client.proposals(*unsent).proposals:
            for proposal in found:
                with suppress(Refused):
                    self.client.withdraw(proposal)


@contextmanager
def running(policy: str | None = None) -> Iterator[Console]:
    """Runs `countersign demo` in a temporary folder. COUNTERSIGN_COMMAND names one in another environment.

    `policy` is a file, or the name of a starter.
    """
    installed = shutil.which("countersign", path=sysconfig.get_path("scripts")) or shutil.which("countersign")
    command = shlex.split(os.environ.get("COUNTERSIGN_COMMAND", "")) or ([installed] if installed else [])
    if not command:
        raise RuntimeError("Install countersign-console, or set COUNTERSIGN_COMMAND to its `countersign` program.")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    with ExitStack() as exits:
        folder = exits.enter_context(tempfile.TemporaryDirectory(prefix="countersign-"))
        command += ["demo", "--json", "--empty", f"--data-dir={folder}", f"--port={port}"]
        command += [f"--policy={policy}"] if policy else []
        demo = exits.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, env=environment))
        exits.callback(demo.terminate)
        if not (line := demo.stdout and demo.stdout.readline()):
            raise RuntimeError("The console did not start. Its own words are in the captured standard error.")
        yield Console(json.loads(line), Path(folder), exits)
