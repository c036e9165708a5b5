"""Times pages, searches, API calls and whole cycles over HTTP, on a smaller and a larger history in turn."""

import argparse
import asyncio
import multiprocessing
import random
import statistics
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import uvloop
from rich import progress

from bench import crowd, cycles, history, systems
from tests.support.clients import Agent, Person
from tests.support.demo import Demo

Measures = dict[str, list[float]]  # by what was asked

_MAX_MS, _MAX_SLOWER = 100, 1.5
_WARMING_ROUNDS = 2  # they load code and templates
_CYCLE_ROUNDS = 5


def _admit(directory: Path) -> dict[str, str]:
    """In a process of its own, as Django serves one console."""
    history.attach(directory)
    from bench import company

    return company.admit_visitors()


def _p95(times: list[float]) -> float:
    return statistics.quantiles(times, n=20, method="inclusive")[-1]


def _report(sizes: list[int], taken: list[Measures], lengths: list[Measures]) -> None:
    small, large = (f"{size:,}" for size in sizes)
    print(f"| Milliseconds | Median at {small} | at {large} | p95 at {small} | at {large} | Slower by | |")
    print("|---|--:|--:|--:|--:|--:|---|")
    for name in taken[0]:
        medians, worst = ([measure(each[name]) for each in taken] for measure in (statistics.median, _p95))
        slower = worst[1] / worst[0]
        verdict = "missed" * (max(worst) >= _MAX_MS or slower > _MAX_SLOWER)
        short, long = (statistics.median(each[name]) or 1 for each in lengths)
        if verdict and (longer := long / short) > 1.2:
            verdict += f", with an answer {longer:.1f} times as long"
        print(f"| {name} | {' | '.join(f'{ms:.1f}' for ms in (*medians, *worst))} | {slower:.2f} | {verdict} |")


async def _cycles(demos: list[Demo], casts: list[tuple[Agent, Person]], database_urls: list[str]) -> None:
    """Last, as the proposals that it adds are all alike, and would skew the searches."""
    async with systems.session() as http:
        consoles = [systems.Countersign(http, demo, *cast) for demo, cast in zip(demos, casts, strict=True)]
        rates: list[list[float]] = [[] for _ in consoles]
        waits: list[list[float]] = [[] for _ in consoles]
        for _ in range(_CYCLE_ROUNDS):
            for console, url, rate, wait in zip(consoles, database_urls, rates, waits, strict=True):
                rate.append(await cycles.throughput(console, seconds=5, at_once=400, to_a_decision=25))
                await cycles.caught_up(url)
                wait += await cycles.latencies(console, 20)
    for size, rate, wait in zip(("smaller", "larger"), rates, waits, strict=True):
        print(
            f"At the {size} size: {statistics.median(rate):.0f} cycles a second ({min(rate):.0f} to {max(rate):.0f}), "
            f"and {statistics.median(wait):.1f} ms from signature to result"
        )


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.growth", description=__doc__)
    parser.add_argument("directories", type=Path, nargs=2, metavar="DIR", help="as filled by bench.history")
    parser.add_argument("--rounds", type=int, default=60)
    options = parser.parse_args()
    directories = [directory.absolute() for directory in options.directories]
    with ExitStack() as running:
        stub = running.enter_context(systems.stub())
        demos = [running.enter_context(systems.demo(directory, stub)) for directory in directories]
        with multiprocessing.get_context("spawn").Pool(maxtasksperchild=1) as pool:
            passes = pool.map(_admit, directories, chunksize=1)
        history.attach(directories[0])
        from bench.tour import Tour

        tours = [Tour(demo, each, random.Random()) for demo, each in zip(demos, passes, strict=True)]
        taken, lengths = ([defaultdict(list) for _ in tours] for _ in range(2))
        for round in progress.track(range(-_WARMING_ROUNDS, options.rounds), "Timing", transient=True):
            # Both answer each request before the next is made, so that a slow minute falls on both.
            for steps in zip(*(tour.round() for tour in tours), strict=True):
                for number, (name, milliseconds, length) in enumerate(steps if round >= 0 else ()):
                    taken[number][name].append(milliseconds)
                    lengths[number][name].append(length)
        _report([tour.proposals for tour in tours], taken, lengths)
        print("Not timed:", ", ".join(tours[0].routes_left_out()))
        print("At the larger size:", asyncio.run(crowd.idle(demos[1])))
        uvloop.run(_cycles(demos, [tour.cast for tour in tours], [each["database"] for each in passes]))


if __name__ == "__main__":
    main()
