"""LangGraph: interrupt(), Command(resume=...), then one node. Each step is committed before the next."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, TypedDict

from effect import post_effect
from fastapi import FastAPI, Request
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool

# The library cannot wait for a result, so the front wakes waiters in its own process.
waiters: dict[str, asyncio.Future[Any]] = {}


class State(TypedDict, total=False):
    id: str
    proposal: dict[str, Any]
    approve: bool
    result: dict[str, Any]


async def review(state: State) -> State:
    return {"approve": interrupt(state["proposal"])["approve"]}


async def execute(state: State) -> State:
    return {"result": await post_effect(state["id"], state["proposal"]) if state["approve"] else {}}


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    async with AsyncConnectionPool(os.environ["DATABASE_URL"], max_size=20, kwargs=options, open=False) as pool:
        saver = AsyncPostgresSaver(pool)
        await saver.setup()
        builder = StateGraph(State).add_sequence([review, execute])
        app.state.graph = builder.add_edge(START, "review").add_edge("execute", END).compile(checkpointer=saver)
        yield


app = FastAPI(lifespan=lifespan)


async def advance(id: str, value: Any) -> None:
    state = await app.state.graph.ainvoke(value, {"configurable": {"thread_id": id}}, durability="sync")
    if "result" in state:
        waiters[id].set_result(state["result"])


@app.post("/p/{id}")
async def submit(id: str, request: Request) -> None:
    waiters[id] = asyncio.get_running_loop().create_future()
    await advance(id, {"id": id, "proposal": await request.json()})


@app.post("/p/{id}/decision")
async def decide(id: str, request: Request) -> None:
    await advance(id, Command(resume=await request.json()))


@app.get("/p/{id}/result")
async def result(id: str) -> Any:
    try:
        return await waiters[id]
    finally:
        del waiters[id]
