"""An agent's calls to manage its webhooks and their deliveries."""

from datetime import datetime
from typing import Annotated, Literal

from django.http import HttpResponse
from ninja import Field, Path, Query, Router, Schema

from approvals.api.base import AgentRequest, openapi_body
from approvals.api.changes import Change
from approvals.api.replies import Problem
from approvals.core import problems, validation
from approvals.feed import changes, models, transport, webhooks
from audit.proof import canonical
from audit.proof.canonical import JSON
from audit.seals import intact

router = Router()

State = Literal["pending", "delivered", "failed"]


class Subscription(validation.StrictModel):
    url: str


class Webhook(Schema):
    id: str
    url: str
    removed: bool


class AddedWebhook(Webhook):
    secret: str = Field(description="For a Standard Webhooks library.")


class Webhooks(Schema):
    webhooks: list[Webhook]


class Attempt(Schema):
    at: datetime
    status: int | None = Field(description="Of the endpoint's answer.")
    error: str | None = Field(description="Why there was none.")


class Delivery(Schema):
    number: int
    message: str = Field(description="Its webhook-id header.")
    change: Change
    state: State
    attempts: list[Attempt]
    next_attempt_at: datetime | None


class Deliveries(Schema):
    deliveries: list[Delivery]


@router.post(
    "/webhooks", response={201: AddedWebhook, 200: AddedWebhook, 400: Problem}, openapi_extra=openapi_body(Subscription)
)
def add_webhook(request: AgentRequest) -> HttpResponse:
    """Posts your changes from now on to this address. The same address again gives 200 and the same webhook."""
    url = validation.validate(Subscription, problems.read_body(request)).url
    webhook, is_new = webhooks.add(url, actor=request.auth.id)
    return problems.json_response(_webhook(webhook) | {"secret": webhooks.secret_of(webhook)}, 201 if is_new else 200)


@router.get("/webhooks", response={200: Webhooks, 400: Problem})
def list_webhooks(request: AgentRequest) -> HttpResponse:
    """Those of yours that are not removed."""
    return problems.json_response({"webhooks": [*map(_webhook, intact(webhooks.live().filter(agent=request.auth.id)))]})


@router.post("/webhooks/{id}/remove", response={200: Webhook, 400: Problem})
def remove_webhook(request: AgentRequest, id: str) -> HttpResponse:
    """Stops it, and gives up what is pending."""
    agent = request.auth.id
    return problems.json_response(_webhook(webhooks.remove(webhooks.read(id, agent=agent), actor=agent)))


@router.get("/webhooks/{id}/deliveries", response={200: Deliveries, 400: Problem})
def list_deliveries(
    request: AgentRequest,
    id: str,
    state: State | None = None,
    before: Annotated[int | None, Query(ge=1, description="A delivery's number.")] = None,
) -> HttpResponse:
    """The delivery log, newest first, 100 at a time."""
    webhook = webhooks.read(id, agent=request.auth.id)
    found = webhooks.deliveries_of(webhook, before=before, state=state)
    return problems.json_response({"deliveries": [_delivery(webhook, *each) for each in found]})


@router.post("/webhooks/{id}/deliveries/{number}/redeliver", response={200: Delivery, 400: Problem})
def redeliver(request: AgentRequest, id: str, number: Annotated[int, Path(ge=1)]) -> HttpResponse:
    """Sends it again, under the same webhook-id."""
    webhook = webhooks.read(id, agent=request.auth.id)
    return problems.json_response(_delivery(webhook, *webhooks.redeliver(webhook, number)))


def _webhook(webhook: models.Webhook) -> JSON:
    return {"id": webhook.id, "url": webhook.url, "removed": bool(webhook.removed_at)}


def _delivery(webhook: models.Webhook, delivery: models.Delivery, item: models.Item) -> JSON:
    return {
        "number": delivery.place,
        "message": transport.message_id(webhook, item),
        "change": changes.as_json(item),
        "state": delivery.state,
        "attempts": delivery.attempts,
        "next_attempt_at": delivery.due_at and canonical.timestamp(delivery.due_at),
    }
