"""Lists the actions that an agent may propose."""

from typing import Any, Literal

from django.http import HttpResponse
from ninja import Field, Router, Schema

from approvals.api.base import AgentRequest
from approvals.api.replies import Problem
from approvals.core import problems
from approvals.policy import store

router = Router()


class Action(Schema):
    name: str
    mode: Literal["execute", "gate"]
    parameters: dict[str, Any] = Field(description="Their JSON Schema.")


class Actions(Schema):
    actions: list[Action]


@router.get("/actions", response={200: Actions, 400: Problem})
def list_actions(request: AgentRequest) -> HttpResponse:
    """What you may propose. The rules that will judge it are not shown."""
    policy = store.in_force(request.version)
    granted = [
        {"name": name, "mode": policy.settings[name].mode, "parameters": policy.actions[name].schema()}
        for name in request.auth.actions
        if name in policy.actions
    ]
    return problems.json_response({"actions": granted})
