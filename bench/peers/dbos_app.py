"""DBOS: the workflow does recv(), then one step."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from dbos import DBOS, SetWorkflowID
from effect import post_effect
from fastapi import FastAPI, Request

# No conductor key and no OTLP, so nothing leaves the machine.
DBOS(
    config={
        "name": "approvals",
        "system_database_url": os.environ["DATABASE_URL"],
        "enable_otlp": False,
        "log_level": "WARNING",
    }
)
handles: dict[str, Any] = {}  # a handle in this process wakes at once; a retrieved one polls


@DBOS.step()
async def execute(id: str, proposal: Any) -> Any:
    return await post_effect(id, proposal)


@DBOS.workflow()
async def approval(proposal: Any) -> Any:
    decision = await DBOS.recv_async("decision", timeout_seconds=86400)
    return await execute(DBOS.workflow_id, proposal) if decision and decision["approve"] else {}


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    DBOS.launch()
    yield
    DBOS.destroy()


app = FastAPI(lifespan=lifespan)


@app.post("/p/{id}")
async def submit(id: str, request: Request) -> None:
    proposal = await request.json()
    with SetWorkflowID(id):
        handles[id] = await DBOS.start_workflow_async(approval, proposal)


@app.post("/p/{id}/decision")
async def decide(id: str, request: Request) -> None:
    await DBOS.send_async(id, await request.json(), "decision")


@app.get("/p/{id}/result")
async def result(id: str) -> Any:
    return await handles.pop(id).get_result()
