"""Checks the audit package that it came in. Run it in the unpacked folder: python3 check.py

It needs only Python's own library. It checks no signatures: `countersign verify` does.
"""

import csv
import hashlib
import heapq
import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path


def rank(seed: str, proposal: str) -> str:
    return hashlib.sha256(f"{seed}:{proposal}".encode()).hexdigest()


def draw(seed: str, population: Iterable[str], size: int) -> list[str]:
    """The sample: those with the lowest ranks."""
    return heapq.nsmallest(size, population, key=lambda proposal: rank(seed, proposal))


def ids_in(path: Path) -> list[str]:
    csv.field_size_limit(2**30)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [row["id"] for row in csv.DictReader(file)]


def proposed_by_agents(log: Path, start: str, end: str) -> Iterator[str]:
    agents = set()
    with log.open(encoding="utf-8") as lines:
        for line in lines:
            entry = json.loads(json.loads(line).get("entry", "{}"))
            kind = entry.get("kind")
            if kind == "agent.set":
                agents.add(entry["subject"])
            is_agents = kind == "permission.offered" or (kind == "proposal.submitted" and entry["actor"] in agents)
            if is_agents and start <= entry["time"] < end:
                yield entry["subject"]


def agree_with_log(bundles: Iterable[Path], log: Path) -> bool:
    """Whoever holds the log's key could sign a bundle from another history, or one that leaves out a step."""
    claimed: dict[int, set[bytes]] = {}
    covered: dict[str, tuple[int, set[int]]] = {}  # by proposal: its checkpoint's size, and the bundle's indexes
    for path in bundles:
        bundle = json.loads(path.read_bytes())
        size = int(bundle["checkpoint"].splitlines()[1])
        covered[bundle["proposal"]] = size, {item["index"] for item in bundle["entries"]}
        for item in bundle["entries"]:
            claimed.setdefault(item["index"], set()).add(hashlib.sha256(item["entry"].encode()).digest())
    with log.open(encoding="utf-8") as lines:
        for item in (each for each in map(json.loads, lines) if "entry" in each):
            index, entry = item["index"], json.loads(item["entry"])
            if index in claimed and claimed.pop(index) != {hashlib.sha256(item["entry"].encode()).digest()}:
                return False
            size, indexes = covered.get(entry["subject"], (0, set()))
            if index < size and index not in indexes and not entry["kind"].startswith("refusal."):
                return False
    return not claimed


def is_unchanged(path: Path, digest: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == digest


def checks(folder: Path) -> Iterator[tuple[bool, str]]:
    sums = [line.split("  ") for line in (folder / "SHA256SUMS").read_text().splitlines()]
    yield all(is_unchanged(folder / name, digest) for digest, name in sums), "Each file is as SHA256SUMS lists it"
    given = json.loads((folder / "parameters.json").read_bytes())
    population = ids_in(folder / "population.csv")
    sample = draw(given["seed"], population, given["sample_size"])
    yield sample == ids_in(folder / "sample.csv"), f"The sample is the one that the seed {given['seed']!a} draws"
    bundles = {id: folder / "cases" / f"{id}.bundle.json" for id in sample}
    is_whole = all(path.is_file() and json.loads(path.read_bytes())["proposal"] == id for id, path in bundles.items())
    yield is_whole, "Each sampled case has its bundle"
    if given["with_log"]:
        logged = proposed_by_agents(folder / "log.jsonl", given["start"], given["end"])
        yield sorted(set(logged)) == sorted(population), "The population is all that the log has for the period"
        agree = agree_with_log(folder.glob("*/*.bundle.json"), folder / "log.jsonl")
        yield agree, "Each bundle's entries are the log's, and none about its proposal is left out"


if __name__ == "__main__":
    results = list(checks(Path(__file__).parent))
    sys.stdout.writelines(f"{'OK' if holds else 'FAILED'}: {claim}\n" for holds, claim in results)
    sys.exit(not all(holds for holds, _ in results))
