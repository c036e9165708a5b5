"""The calls of the agent API. `Client` and `AsyncClient` have each as a method."""

import hashlib
import json
import mimetypes
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack
from urllib.parse import quote

import rfc8785

from countersign.errors import Mismatch, Refused, Unreachable, not_run
from countersign.results import JSON, Change, Changes, Claim, Page, Proposal, Status
from countersign.wire import Deadline, Flow, Request, ask, encode

Ref = Proposal | str  # or its id

_LONGEST_POLL = 50  # under the minute after which many proxies hang up
_BATCH_ITEMS, _BATCH_BYTES = 500, 2**20
_DOCUMENTS_AT_ONCE = 100


class Details(TypedDict, total=False):
    rationale: str | None
    attachments: list[str]
    expires_in: int | None
    duplicate_of: str
    compensates: str
    run: str | None
    profile: JSON
    sources: dict[str, str] | None


class Step(TypedDict, total=False):
    model: str
    prompt: Any
    tools: Any
    context: Any
    memory: Any
    progress: str
    cost: Decimal | str | float


def propose(action: str, parameters: JSON, *, key: str | None = None, **details: Unpack[Details]) -> Flow[Proposal]:
    """Give a `key` that names the piece of work, and no repeat from any process makes a second proposal."""
    return _submit("/proposals", {"status": "proposal", "action": action, "parameters": parameters, **details}, key)


def inform(text: str, *, key: str | None = None, **details: Unpack[Details]) -> Flow[Proposal]:
    """Puts something on the record. It is never approved or carried out."""
    return _submit("/proposals", {"status": "information", "text": text, **details}, key)


def revise(
    proposal: Ref, action: str, parameters: JSON, *, key: str | None = None, **details: Unpack[Details]
) -> Flow[Proposal]:
    """Replaces the whole document. Earlier decisions are void."""
    body = {"status": "proposal", "action": action, "parameters": parameters, **details}
    return _submit(f"{_path(proposal)}/revisions", body, key)


def propose_many(submissions: Mapping[str, JSON]) -> Flow[dict[str, Proposal | Refused]]:
    """Takes any number, by key, each with its `action`, `parameters` and details. A bad one fails alone."""
    results: list[Proposal | Refused] = []
    items = [encode({"status": "proposal", **body, "idempotency_key": key}) for key, body in submissions.items()]
    for batch in _batches(items):
        try:
            answer = yield from ask(Request("POST", "/batches", b"[%b]" % b",".join(batch)))
        except Refused as refusal:
            results += [refusal] * len(batch)
        else:
            results += [
                Proposal.of(each["proposal"])
                if "proposal" in each
                else Refused(each["problem"], each.get("retry_after"))
                for each in answer["results"]
            ]
    yield from _check_all([each for each in results if isinstance(each, Proposal)])
    return dict(zip(submissions, results, strict=True))


def dry_run(action: str, parameters: JSON) -> Flow[JSON]:
    """What would be signed, and what the rules that need no facts make of it. Nothing is stored."""
    return ask(Request("POST", "/dry-run", encode({"status": "proposal", "action": action, "parameters": parameters})))


def actions() -> Flow[list[JSON]]:
    """What this agent may propose, each with the JSON Schema of its parameters."""
    return list((yield from ask(Request("GET", "/actions")))["actions"])


def attach(file: os.PathLike[str] | str | bytes, *, name: str = "", media_type: str = "") -> Flow[str]:
    """Uploads a file, or bytes, and returns the id to list in `attachments`."""
    content = file if isinstance(file, bytes) else Path(file).read_bytes()
    name = name or ("attachment" if isinstance(file, bytes) else Path(file).name)
    media_type = media_type or mimetypes.guess_type(name)[0] or "application/octet-stream"
    stored = yield from ask(Request("POST", "/attachments", files={"file": (name, content, media_type)}))
    if stored["digest"] != _digest(content):
        raise Mismatch(f"The console stored other bytes than those of {name}.")
    return str(stored["id"])


def get(proposal: Ref) -> Flow[Proposal]:
    return Proposal.of((yield from ask(Request("GET", _path(proposal)))))


def find(key: str) -> Flow[Proposal | None]:
    """The proposal that was submitted or revised under this key."""
    found = (yield from ask(Request("GET", "/proposals", query={"key": key})))["proposals"]
    return Proposal.of(found[0]) if found else None


def proposals(*statuses: Status | str, before: str | None = None, limit: int = 100) -> Flow[Page]:
    """This agent's own, newest first."""
    query = {"status": [*map(str, statuses)], "before": before, "limit": limit}
    page = yield from ask(Request("GET", "/proposals", query=query))
    return Page([*map(Proposal.of, page["proposals"])], page["before"])


def changes(after: str | None = None, *, wait: float = 0, limit: int = 1000) -> Flow[Changes]:
    """Every change after a cursor, or from the beginning. `"now"` gives just the newest cursor."""
    page = yield from ask(Request("GET", "/changes", query={"after": after, "wait": wait, "limit": limit}))
    listed = [
        Change(each["cursor"], each["id"], Status(each["status"]), each["revision"], datetime.fromisoformat(each["at"]))
        for each in page["changes"]
    ]
    return Changes(listed, {id: Proposal.of(reply) for id, reply in page["proposals"].items()}, page["cursor"])


def wait(
    proposal: Ref, *, until: Literal["decided", "final"] = "final", timeout: float | None = None
) -> Flow[Proposal]:
    """Waits through restarts of the console. When the time runs out, returns the proposal as last seen.

    `final` also ends when the next step is the agent's, and when the outcome is unknown.
    """
    deadline = Deadline(timeout)
    seen = proposal if isinstance(proposal, Proposal) else None
    poll = "decided"
    while True:
        query = {"until": poll, "wait": round(min(deadline.left, _LONGEST_POLL), 3)}
        try:
            seen = Proposal.of((yield from ask(Request("GET", _path(proposal), query=query, patience=deadline.left))))
        except Unreachable:
            if seen is None or timeout is None:
                raise
            return seen
        settled = until == "decided" or seen.next != "wait" or seen.status == Status.INDETERMINATE
        if (settled and not seen.undecided) or not deadline.left:
            return seen
        poll = "decided" if seen.undecided else "final"


def document(proposal: Ref) -> Flow[JSON]:
    """What reviewers see and sign, checked against the fingerprint."""
    known = proposal if isinstance(proposal, Proposal) else (yield from get(proposal))
    return _checked(known, (yield Request("GET", f"{_path(known)}/document")))


def withdraw(proposal: Ref) -> Flow[Proposal]:
    return Proposal.of((yield from ask(Request("POST", f"{_path(proposal)}/withdraw"))))


def claim(proposal: Ref) -> Flow[Claim]:
    """Takes the authorization. Of all calls, in all processes, one returns."""
    # The key lives and dies with this call. A kept one would hand the parameters to a replay as well.
    granted = yield from ask(Request("POST", f"{_path(proposal)}/claim", key=uuid.uuid4().hex))
    claimed = Proposal.of(granted)
    if claimed.status != Status.EXECUTING:
        raise not_run(claimed)
    signed = yield from document(claimed)
    if claimed.id != _id(proposal) or rfc8785.dumps(granted["parameters"]) != rfc8785.dumps(signed["parameters"]):
        raise Mismatch(f"The claim on {_id(proposal)} gave other parameters than were signed.")
    return Claim(claimed, signed["parameters"], datetime.fromisoformat(granted["report_by"]))


def report(
    proposal: Ref,
    status: Literal["succeeded", "failed", "indeterminate"],
    *,
    reference: str | None = None,
    detail: str | None = None,
) -> Flow[Proposal]:
    """Say `failed` only if it is known not to have happened, and `indeterminate` if you will never know."""
    body = {"status": status, "reference": reference, "detail": detail and detail[:300]}
    return Proposal.of((yield from ask(Request("POST", f"{_path(proposal)}/outcome", encode(body)))))


def step(run: str, *, key: str | None = None, **account: Unpack[Step]) -> Flow[JSON]:
    """Appends a step, and returns the run. Stop when its `next` says so."""
    return ask(Request("POST", "/steps", encode({"run": run, **account}), _key(key)))


def run(name: str) -> Flow[JSON]:
    """What it has used and has left, and each qualified profile's record."""
    return ask(Request("GET", "/run", query={"name": name}))


def evidence(proposal: Ref) -> Flow[bytes]:
    """The evidence bundle, for `countersign verify`."""
    return bytes((yield Request("GET", f"{_path(proposal)}/evidence")))


def add_webhook(url: str) -> Flow[JSON]:
    """Has this agent's changes posted there. The answer holds its `id` and `secret`."""
    return ask(Request("POST", "/webhooks", encode({"url": url})))


def remove_webhook(id: str) -> Flow[JSON]:
    return ask(Request("POST", f"/webhooks/{quote(id, safe='')}/remove"))


def _submit(path: str, body: JSON, key: str | None) -> Flow[Proposal]:
    key = _key(key)
    content = encode({name: value for name, value in body.items() if value is not None})
    proposal = Proposal.of((yield from ask(Request("POST", path, content, key))))
    try:
        yield from document(proposal)
    except Unreachable as error:
        error.key = key
        raise
    return proposal


def _checked(known: Proposal, raw: bytes) -> JSON:
    if _digest(raw) != known.fingerprint:
        raise Mismatch(f"The document of {known.id} does not hash to {known.fingerprint}. Was it revised meanwhile?")
    signed: JSON = json.loads(raw)
    if signed["proposal"] != known.id:
        raise Mismatch(f"The document that came for {known.id} is another proposal's.")
    return signed


def _check_all(made: list[Proposal]) -> Flow[None]:
    for start in range(0, len(made), _DOCUMENTS_AT_ONCE):
        some = made[start : start + _DOCUMENTS_AT_ONCE]
        found = (yield from ask(Request("GET", "/documents", query={"id": [*map(_id, some)]})))["documents"]
        for proposal in some:
            if proposal.id in found:
                _checked(proposal, found[proposal.id].encode())
                continue
            try:
                yield from document(proposal)
            except Refused as refusal:
                if refusal.code != "erased" or not proposal.final:  # a repeat of what is over, with nothing to check
                    raise


def _key(key: str | None) -> str:
    key = uuid.uuid4().hex if key is None else key
    if not key.strip() or key != key.strip() or not key.isprintable():
        raise ValueError(f"A key is one line of text, with no space around it, unlike {key!r}.")
    return key


def _batches(items: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 1
    for item in items:
        if batch and (len(batch) == _BATCH_ITEMS or size + len(item) + 1 > _BATCH_BYTES):
            yield batch
            batch, size = [], 1
        batch.append(item)
        size += len(item) + 1
    if batch:
        yield batch


def _id(proposal: Any) -> str:
    id = proposal.id if isinstance(proposal, Proposal) else proposal
    if not isinstance(id, str) or not re.fullmatch("[0-9a-f]{32}", id):
        raise ValueError(f"A proposal's id is 32 hex digits, unlike {id!r}. To look one up by key, use find.")
    return id


def _path(proposal: Ref) -> str:
    return f"/proposals/{_id(proposal)}"


def _digest(raw: bytes) -> str:
    return f"sha256:{hashlib.sha256(raw).hexdigest()}"
