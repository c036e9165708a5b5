"""The target that everything pays into. It counts the orders that it gets under each key."""

import sys
from collections import Counter

import uvloop
from aiohttp import web

orders: Counter[str] = Counter()


async def pay(request: web.Request) -> web.Response:
    await request.read()
    orders[request.headers["Idempotency-Key"]] += 1
    return web.json_response({"status": "succeeded"})


async def count(request: web.Request) -> web.Response:
    return web.json_response({"keys": len(orders), "orders": orders.total()})


if __name__ == "__main__":
    app = web.Application(client_max_size=2**23)
    app.add_routes([web.post("/", pay), web.get("/count", count)])
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), print=None, loop=uvloop.new_event_loop())
