"""An agent's calls to submit, read, revise, withdraw and claim proposals, and to upload attachments."""

from typing import Annotated

from django.core.exceptions import SuspiciousOperation
from django.http import HttpResponse
from django.http.multipartparser import MultiPartParserError
from ninja import Query

from approvals.api import actions, batches, changes, dry_run, evidence, long_poll, replies, runs, webhooks
from approvals.api.base import (
    AgentAPI,
    AgentRequest,
    Bearer,
    idempotency_key,
    normalise_key,
    open_to_anyone,
    openapi_body,
)
from approvals.api.reference import Reference
from approvals.api.replies import ClaimReply, Listing, Problem, Reply, Uploaded
from approvals.core import exceptions, links, problems, validation
from approvals.core.batching import BatchLoader
from approvals.execution import gate
from approvals.feed import listing
from approvals.gateway import results
from approvals.intake import attachments, authority_claims, submit
from approvals.intake.drafts import Submission
from approvals.proposals import access
from audit.content import Contents
from audit.proof import canonical
from audit.proof.statuses import Status

api = AgentAPI(
    title="Countersign",
    version="1",
    auth=Bearer(),
    docs=Reference(),
    docs_decorator=open_to_anyone,
    urls_namespace="api",
)
api.add_router("", batches.router)
api.add_router("", changes.router)
api.add_router("", actions.router)
api.add_router("", dry_run.router)
api.add_router("", runs.router)
api.add_router("", evidence.router)
api.add_router("", webhooks.router)

_fetch_facts = BatchLoader(submit.fetch_facts, slow=True)
_submit_one = BatchLoader(submit.submit_all)
_read = BatchLoader(access.read_all)

_RESPONSES = {200: Reply, 400: Problem}
_FILE = {
    "type": "object",
    "required": ["file"],
    "properties": {"file": {"type": "string", "format": "binary"}},
}


@api.post("/proposals", response={201: Reply} | _RESPONSES, openapi_extra=openapi_body(Submission, key=True))
def propose(request: AgentRequest) -> HttpResponse:
    """Submits a proposal or information. The same key and body again gives 200 and the same proposal."""
    return _submit(request, revises=None)


@api.get("/proposals", response={200: Listing, 400: Problem})
def list_proposals(
    request: AgentRequest,
    status: Annotated[list[Status], Query(default_factory=list)],
    key: Annotated[str | None, Query(description="Finds the one sent under this Idempotency-Key.")] = None,
    before: Annotated[str | None, Query(pattern=access.ID_PATTERN)] = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 100,
) -> HttpResponse:
    """Your own proposals, newest first. Repeat `status` to ask for several."""
    statuses, actor = status or [*Status], request.auth.id
    if key is None:
        found, next_before = listing.page(statuses, before, limit, actor=actor)
    else:
        proposal = listing.by_key(normalise_key(key, "key"), actor=actor)
        found = [proposal] if proposal and proposal.status in statuses else []
        next_before = None
    listed = [replies.reply(each, request.version) for each in found]
    return problems.json_response({"proposals": listed, "before": next_before})


@api.get("/proposals/{id}", url_name="proposal", response=_RESPONSES)
def read(
    request: AgentRequest,
    id: str,
    wait: Annotated[float, Query(ge=0, le=long_poll.MAX_SECONDS)] = 0,
    until: long_poll.Until = "decided",
) -> HttpResponse:
    """Holds for up to `wait` seconds. A time-out is a 200 with the present status."""
    proposal = access.require_own(_read(id), actor=request.auth.id)
    response = problems.json_response(replies.reply(proposal, request.version))
    if wait and proposal.status not in long_poll.AWAITED[until]:
        long_poll.mark(response, long_poll.Wait(id, long_poll.AWAITED[until], wait))
    return response


@api.get("/proposals/{id}/document", response={200: dict, 400: Problem})
def document(request: AgentRequest, id: str) -> HttpResponse:
    """The canonical bytes, whose SHA-256 is the fingerprint."""
    proposal = access.read_own(id, actor=request.auth.id)
    return HttpResponse(Contents().raw(proposal.fingerprint, of=id), "application/json")


@api.get("/proposals/{id}/result", response={200: dict, 400: Problem})
def result(request: AgentRequest, id: str) -> HttpResponse:
    """What the server replied to a call through a gateway. Its SHA-256 is the proposal's reference."""
    raw = results.read(access.read_own(id, actor=request.auth.id))
    return HttpResponse(raw, "application/json", headers={"Cache-Control": "no-store"})


@api.post(
    "/proposals/{id}/revisions", response={201: Reply} | _RESPONSES, openapi_extra=openapi_body(Submission, key=True)
)
def revise(request: AgentRequest, id: str) -> HttpResponse:
    """Replaces the document. Policy runs again, and earlier decisions are void."""
    return _submit(request, revises=id)


@api.post("/proposals/{id}/withdraw", response=_RESPONSES)
def withdraw(request: AgentRequest, id: str) -> HttpResponse:
    """Possible until something is sent."""
    return problems.json_response(replies.reply(submit.withdraw(id, actor=request.auth.id), request.version))


@api.post("/proposals/{id}/claim", response={200: ClaimReply, 400: Problem}, openapi_extra=openapi_body(key=True))
def claim(request: AgentRequest, id: str) -> HttpResponse:
    """Gate mode: takes the authorization, once. The same key again gives the same parameters."""
    if request.META.get("CONTENT_LENGTH", "0") not in ("", "0"):
        authority_claims.refuse_keys(problems.read_body(request))
    claimed = gate.claim(id, actor=request.auth.id, idempotency_key=idempotency_key(request))
    granted = {
        "parameters": claimed.document["parameters"],
        "report_by": canonical.timestamp(claimed.report_by),
    }
    return problems.json_response(replies.reply(claimed.proposal, request.version) | granted)


@api.post("/proposals/{id}/outcome", response=_RESPONSES, openapi_extra=openapi_body(gate.Report))
def outcome(request: AgentRequest, id: str) -> HttpResponse:
    """Gate mode: says how it went."""
    access.read_own(id, actor=request.auth.id)
    with authority_claims.refuse_in_unknown_keys():
        report = validation.validate(gate.Report, problems.read_body(request))
    return problems.json_response(replies.reply(gate.report(id, report, actor=request.auth.id), request.version))


@api.post(
    "/attachments",
    response={201: Uploaded, 400: Problem},
    openapi_extra={"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FILE}}}},
)
def attach(request: AgentRequest) -> HttpResponse:
    """Uploads a file of up to 25 MB. Name its id in a proposal's `attachments`."""
    if int(request.META.get("CONTENT_LENGTH") or 0) > attachments.MAX_REQUEST_BYTES:
        raise attachments.too_large()
    try:
        files = request.FILES.getlist("file")
    except (MultiPartParserError, SuspiciousOperation) as error:
        raise exceptions.RequestError("malformed", "This is not valid multipart/form-data with one file.") from error
    if len(files) != 1:
        raise exceptions.InvalidInput((("file",), "Send one file as multipart/form-data, in a field named file."))
    [file] = files
    stored = attachments.upload(
        file.read(), actor=request.auth.id, name=file.name or "", media_type=file.content_type or ""
    )
    return problems.json_response({"id": stored.id, "digest": stored.digest}, 201)


def _submit(request: AgentRequest, revises: str | None) -> HttpResponse:
    body = problems.read_body(request)
    authority_claims.refuse_keys(body)  # on the record even if the key is missing
    key = idempotency_key(request)
    submission = submit.SubmitRequest(
        body, actor=request.auth.id, idempotency_key=key, version=request.version, revises=revises
    )
    if submission.needs_sources:
        submission = _fetch_facts(submission)
    result = _submit_one(submission)
    if isinstance(result, exceptions.RequestError):
        raise result
    response = problems.json_response(replies.reply(result.proposal, request.version), 201 if result.is_new else 200)
    response["Location"] = links.path_for_id("api:proposal", result.proposal.id)
    return response
