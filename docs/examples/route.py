"""Chooses a model at each step: the one whose proposals fare best, among those that the run can still afford."""

import os
from decimal import Decimal

import httpx

ACTION = "tool.call"
console = httpx.Client(
    base_url=f"{os.environ['COUNTERSIGN_URL']}/api/v1",
    headers={"Authorization": f"Bearer {os.environ['COUNTERSIGN_TOKEN']}"},
)


def success_rate(profile: dict) -> float:
    record = profile["actions"].get(ACTION)
    return record["succeeded"] / record["proposed"] if record and record["proposed"] else 0


def choose(run: dict) -> dict | None:
    left = Decimal(run["remaining"]["cost"] or "Infinity")
    affordable = [each for each in run["profiles"] if Decimal(each["cost_per_success"] or 0) <= left]
    return max(affordable, key=success_rate, default=None)


run = console.get("/run", params={"name": "nightly"}).raise_for_status().json()
while run["next"] == "continue" and (profile := choose(run)):
    print(profile["model"])
    cost = profile["cost_per_success"]  # here, call the model, and take what it really cost
    step = {"run": run["run"], "cost": cost, **{part: profile[part] for part in ("model", "prompt", "tools")}}
    key = f"{run['run']}-{run['steps']}"
    run = console.post("/steps", json=step, headers={"Idempotency-Key": key}).raise_for_status().json()
