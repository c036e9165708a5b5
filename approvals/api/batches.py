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

from approvals.api import replies
from approvals.api.base import MAX_KEY_LENGTH, AgentRequest, normalise_key, openapi_body
from approvals.api.replies import Problem, Reply
from approvals.core import exceptions, problems, validation
from approvals.intake import authority_claims, submit
from approvals.intake.drafts import Submission
from audit.proof.canonical import JSON

router = Router()

MAX_ITEMS = 500
_KEY = "idempotency_key"
_BEFORE_ITEM = re.compile(r"\s*[\[,]\s*")
_SKIPPER = json.JSONDecoder(parse_int=len, parse_float=len)  # only finds where a value ends, so it parses no number


class Item(Submission):
    idempotency_key: str = Field(min_length=1, max_length=MAX_KEY_LENGTH)


class Batch(RootModel[Annotated[list[Item], Field(min_length=1, max_length=MAX_ITEMS)]]):
    pass


class ItemResult(Schema):
    status: int = Field(description="The HTTP status that this item would have had alone.")
    proposal: Reply | None = None
    problem: Problem | None = None
    retry_after: int | None = Field(None, description="Seconds, with a 429.")


class BatchResults(Schema):
    results: list[ItemResult]


@router.post("/batches", response={200: BatchResults, 400: Problem}, openapi_extra=openapi_body(Batch))
def propose_many(request: AgentRequest) -> HttpResponse:
    """Submits up to 500 at once, each under its own key. A bad item fails alone. Results are in the same order."""
    items = [_parse_item(request, raw) for raw in _split(request)]
    valid = [item for item in items if isinstance(item, submit.SubmitRequest)]
    submitted = iter(submit.submit_all(submit.fetch_facts(valid)) if valid else ())
    answers = [next(submitted) if isinstance(item, submit.SubmitRequest) else item for item in items]
    with transaction.atomic():  # the refusals share one commit too
        results = [_result(request, answer) for answer in answers]
    return problems.json_response({"results": results})


def _split(request: AgentRequest) -> list[bytes]:
    """Each item's own bytes, so that an error in one is reported for that one alone."""
    try:
        problems.read_body(request)
    except exceptions.InvalidInput as error:
        path, _ = error.field_errors[0]
        if not path:  # it is about the whole body
            raise
    text = request.body.decode("utf-8-sig").lstrip()
    items = [*_items(text)] if text.startswith("[") and not text[1:].lstrip().startswith("]") else []
    if not items:
        raise exceptions.InvalidInput(((), f"Send a JSON array of 1 to {MAX_ITEMS} submissions, each with an {_KEY}."))
    return items


def _items(array: str) -> Iterator[bytes]:
    end = count = 0
    while before := _BEFORE_ITEM.match(array, end):
        count += 1
        if count > MAX_ITEMS:
            raise exceptions.TooLarge("too_large", f"A batch can hold at most {MAX_ITEMS} submissions.")
        _, end = _SKIPPER.raw_decode(array, before.end())
        yield array[before.end() : end].encode()


def _parse_item(request: AgentRequest, raw: bytes) -> submit.SubmitRequest | exceptions.RequestError:
    try:
        body = validation.read_json(raw)
        if not isinstance(body, dict):
            raise exceptions.InvalidInput(((), "This must be a JSON object."))
        authority_claims.refuse_keys(body)
        key = normalise_key(body.pop(_KEY, None), _KEY)
        return submit.SubmitRequest(body, actor=request.auth.id, idempotency_key=key, version=request.version)
    except exceptions.RequestError as refusal:
        return refusal


def _result(request: AgentRequest, answer: submit.SubmitResult | exceptions.RequestError) -> JSON:
    if isinstance(answer, submit.SubmitResult):
        return {"status": 201 if answer.is_new else 200, "proposal": replies.reply(answer.proposal, request.version)}
    problems.to_request_error(request, answer, request.auth.id)
    result = {"status": answer.status, "problem": orjson.Fragment(problems.response(answer).content)}
    if isinstance(answer, exceptions.TooManyRequests):
        result["retry_after"] = answer.retry_after
    return result
