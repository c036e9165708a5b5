"""Times every page, search and API call over HTTP, on a smaller and a larger history in turn."""

import argparse
import asyncio
import multiprocessing
import random
import statistics
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from rich import progress

from bench import crowd, history
from tests.support.demo import Demo

Measures = dict[str, list[float]]  # by what was asked

_MOST_MS, _MOST_SLOWER = 100, 1.5
_WARMING_ROUNDS = 2  # they load code and templates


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
        verdict = "missed" * (max(worst) >= _MOST_MS or slower > _MOST_SLOWER)
        if verdict and (longer := statistics.median(lengths[1][name]) / statistics.median(lengths[0][name])) > 1.2:
            verdict += f", with an answer {longer:.1f} times as long"
        print(f"| {name} | {' | '.join(f'{ms:.1f}' for ms in (*medians, *worst))} | {slower:.2f} | {verdict} |")


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.growth", description=__doc__)
    parser.add_argument("directories", type=Path, nargs=2, metavar="DIR", help="as filled by bench.history")
    parser.add_argument("--rounds", type=int, default=60)
    options = parser.parse_args()
    directories = [directory.absolute() for directory in options.directories]
    with ExitStack() as running:
        demos = [running.enter_context(Demo(directory, "--empty")) for directory in directories]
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


if __name__ == "__main__":
    main()
