"""The action that every peer runs: one keep-alive POST to the stub, with no retry of its own."""

import os
from functools import cache
from typing import Any

import aiohttp


@cache
def _session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession()


async def post_effect(id: str, proposal: Any) -> Any:
    async with _session().post(os.environ["STUB_URL"], json=proposal, headers={"Idempotency-Key": id}) as response:
        response.raise_for_status()
        return await response.json()
