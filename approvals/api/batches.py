"""Many submissions in one request and one transaction, each with the answer that it would have had alone."""

import json
import re
from collections.abc import Iterator
from typing import Annotated

import orjson
from django.db import transaction
from django.http import HttpResponse
from ninja import Field, Router, Schema
from pydantic import RootModel

from approvals import problems, refusals
from approvals.api import replies
from approvals.api.base import MAX_KEY_LENGTH, AgentRequest, takes, written_key
from approvals.api.replies import Problem, Reply
from approvals.intake import authority_claims, submit
from approvals.intake.drafts import Submission
from audit.proof.canonical import JSON

router = Router()

MOST_ITEMS = 500
_KEY = "idempotency_key"
_BEFORE_ITEM = re.compile(r"\s*[\[,]\s*")
_SKIPPER = json.JSONDecoder(parse_int=len, parse_float=len)


class Item(Submission):
    idempotency_key: str = Field(min_length=1, max_length=MAX_KEY_LENGTH)


class Batch(RootModel[Annotated[list[Item], Field(min_length=1, max_length=MOST_ITEMS)]]):
    pass


class ItemResult(Schema):
    status: int = Field(description="The HTTP status that this item would have had alone.")
    proposal: Reply | None = None
    problem: Problem | None = None
    retry_after: int | None = Field(None, description="Seconds, with a 429.")


class BatchResults(Schema):
    results: list[ItemResult]


@router.post("/batches", response={200: BatchResults, 400: Problem}, openapi_extra=takes(Batch))
def propose_many(request: AgentRequest) -> HttpResponse:
    """Submits up to 500 at once, each under its own key. A bad item fails alone. Results are in the same order."""
    read = [_read(request, raw) for raw in _split(request)]
    requests = [each for each in read if isinstance(each, submit.Request)]
    receipts = iter(submit.submit_all(submit.consult(requests)) if requests else ())
    answers = [next(receipts) if isinstance(each, submit.Request) else each for each in read]
    with transaction.atomic():  # the refusals share one commit too
        results = [_result(request, answer) for answer in answers]
    return problems.json_response({"results": results})


def _split(request: AgentRequest) -> list[bytes]:
    """Each item's own bytes, so that a flaw in one is found when that one is read."""
    try:
        problems.read_body(request)
    except refusals.Invalid as flaw:
        if not flaw.faults[0][0]:
            raise
    text = request.body.decode("utf-8-sig").lstrip()
    items = [*_items(text)] if text.startswith("[") and not text[1:].lstrip().startswith("]") else []
    if not items:
        raise refusals.Invalid(((), f"Send a JSON array of 1 to {MOST_ITEMS} submissions, each with an {_KEY}."))
    return items


def _items(array: str) -> Iterator[bytes]:
    end = count = 0
    while before := _BEFORE_ITEM.match(array, end):
        if (count := count + 1) > MOST_ITEMS:
            raise refusals.TooLarge("too_large", f"A batch can hold at most {MOST_ITEMS} submissions.")
        _, end = _SKIPPER.raw_decode(array, before.end())
        yield array[before.end() : end].encode()


def _read(request: AgentRequest, raw: bytes) -> submit.Request | refusals.Refusal:
    try:
        body = refusals.read_json(raw)
        if not isinstance(body, dict):
            raise refusals.Invalid(((), "This must be a JSON object."))
        authority_claims.refuse_keys(body)
        key = written_key(body.pop(_KEY, None), _KEY)
        return submit.Request(body, actor=request.auth.id, idempotency_key=key, version=request.version)
    except refusals.Refusal as refusal:
        return refusal


def _result(request: AgentRequest, answer: submit.Receipt | refusals.Refusal) -> JSON:
    if isinstance(answer, submit.Receipt):
        return {"status": 201 if answer.is_new else 200, "proposal": replies.reply(answer.proposal)}
    problems.refusal_for(request, answer, request.auth.id)
    result = {"status": answer.status, "problem": orjson.Fragment(problems.response(answer).content)}
    return result | {"retry_after": answer.retry_after} if isinstance(answer, refusals.TooMany) else result
