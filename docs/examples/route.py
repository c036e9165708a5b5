"""Chooses a model at each step: the one whose proposals fare best, among those that the run can still afford."""

from decimal import Decimal

from countersign import Client

ACTION, RUN, STEPS = "tool.call", "nightly", 10


def success_rate(profile: dict) -> float:
    record = profile["actions"].get(ACTION)
    return record["succeeded"] / record["proposed"] if record and record["proposed"] else 0


def choose(run: dict) -> dict | None:
    left = Decimal(run["remaining"]["cost"] or "Infinity")
    affordable = [each for each in run["profiles"] if Decimal(each["cost_per_success"] or 0) <= left]
    return max(affordable, key=success_rate, default=None)


with Client() as client:
    run = client.run(RUN)
    while run["next"] == "continue" and run["steps"] < STEPS and (profile := choose(run)):
        print(profile["model"])
        cost = profile["cost_per_success"] or 0  # here, call the model, and take what it really cost
        parts = {part: profile[part] for part in ("model", "prompt", "tools")}
        run = client.step(RUN, key=f"{RUN}-{run['steps']}", cost=cost, **parts)
