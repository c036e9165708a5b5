"""Proposals near the limit of 1 MB, in the shapes that cost the most."""

import random
import statistics
import time
import uuid
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any

from bench.systems import Countersign

SHAPES: dict[str, Callable[[random.Random], Any]] = {
    "one text": lambda chance: "\n".join(chance.randbytes(39).hex() for _ in range(12_000)),
    "25,000 records": lambda chance: [{"sku": chance.randbytes(6).hex(), "price": n / 4} for n in range(25_000)],
}


async def timings(console: Countersign, shape: str, count: int = 5) -> str:
    taken, chance = defaultdict(list), random.Random(1)

    async def timed(step: str, call: Awaitable[Any]) -> Any:
        began = time.perf_counter()
        answer = await call
        taken[step].append(1000 * (time.perf_counter() - began))
        return answer

    for _ in range(count):
        parameters = {"tool": "import", "arguments": {"data": SHAPES[shape](chance)}}
        body = {"status": "proposal", "action": "tool.call", "parameters": parameters}
        headers = console.as_agent | {"Idempotency-Key": uuid.uuid4().hex}
        submitted = await timed("submit", console.call("/api/v1/proposals", body, headers))
        await timed("review page", console.page(f"/proposals/{submitted['id']}"))
        await timed("sign", console.decide([submitted]))
        await timed("claim", console.call(f"/api/v1/proposals/{submitted['id']}/claim", {}, headers))
    return f"1 MB as {shape}, median ms: " + ", ".join(
        f"{step} {statistics.median(ms):.0f}" for step, ms in taken.items()
    )
