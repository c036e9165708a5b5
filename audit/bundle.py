"""Puts together the evidence for one proposal. audit/proof/bundles.py verifies it."""

from base64 import b64encode
from collections.abc import Collection, Iterable, Iterator

import orjson
from django.conf import settings

from audit import cosignatures, evidence, keys, queries, tree
from audit.evidence import ContentCollector, ContentRef
from audit.models import Entry
from audit.proof import (
    agent_log,
    attestations,
    bundles,
    content_reader,
    formats,
    kinds,
    log_verifier,
    merkle,
    signer_log,
    witnessed,
)
from audit.proof.canonical import JSON
from audit.proof.disclosure import BODIES_SHOWN_TO_AGENTS, FORMATS_SHOWN_TO_AGENTS
from audit.proof.notes import Checkpoint

MAX_REFUSALS = 100  # an agent can earn any number, and no proof rests on them

_NAMING_KINDS = [kinds.PERSON_ADDED.name, kinds.PERSON_CORRECTED.name]
_KINDS_ABOUT_ACTORS = [*signer_log.KINDS, *agent_log.KINDS, *_NAMING_KINDS]


def build(proposal: str, *, for_agent: bool = False, since: int | None = None) -> JSON:
    """`since` is the size of an earlier checkpoint, to which the bundle is to hold a consistency proof."""
    while not (bundle := _try_to_build(proposal, for_agent, since)):
        pass
    return bundle | {"attestation": attestations.sign(keys.log_signer(), formats.BUNDLE, bundles.digest_of(bundle))}


def _try_to_build(proposal: str, for_agent: bool, since: int | None) -> JSON | None:
    """None if something was erased after the checkpoint was taken, which the bundle could then not account for."""
    note, checkpoint = evidence.current_checkpoint()
    size = checkpoint.size
    raws = queries.entries_about(proposal, size, MAX_REFUSALS)
    for permission in _named_in(proposal, raws.values(), kinds.COVERED, "permission"):
        raws |= queries.entries_about(permission, size, 0)
    own = {index: orjson.loads(raw) for index, raw in raws.items()}
    actors = {entry["actor"] for entry in own.values() if entry["kind"] in log_verifier.ESSENTIAL - {kinds.ERASED.name}}
    raws |= _entries(actors, _KINDS_ABOUT_ACTORS, size)
    # A stand-in's signature counts only with the roles of whom they stood in for.
    if absent := _named_in(proposal, raws.values(), kinds.STAND_IN_NAMED, "absent") - actors:
        raws |= _entries(absent, [*signer_log.ROLE_KINDS, *_NAMING_KINDS], size)
    raws |= _entries([kinds.CONSOLE], [kinds.FOUNDED.name, kinds.KEY_ROTATED.name, kinds.RESTORED.name], size)
    if not for_agent:
        raws |= _adoptions([index for index, entry in own.items() if entry["kind"] in log_verifier.ASSESSING], size)

    collector, withheld = _collect_contents(proposal, [orjson.loads(raw) for raw in raws.values()], for_agent)
    erasures = _entries({erasure.about for erasure in collector.erased.values()}, [kinds.ERASED.name], size)
    collector.collect(orjson.loads(raw)["body"] for raw in erasures.values())
    if collector.erased and evidence.erased_since(size):
        return None
    raws |= erasures

    indexes = sorted(raws)
    consistency = None
    if since and since <= size:
        proof = tree.hashes_of(merkle.consistency_spans(since, size))
        consistency = {"old": since, "proof": [b64encode(node).decode() for node in proof]}
    bundle = {
        "format": formats.BUNDLE,
        "console": settings.LOG_ORIGIN,
        "proposal": proposal,
        "checkpoint": note,
        "consistency": consistency,
        "entries": [
            {"index": index, "entry": raws[index].decode(), "proof": proof}
            for index, proof in zip(indexes, evidence.inclusion_proofs(indexes, size), strict=True)
        ],
        "contents": {digest: raw.decode() for digest, raw in sorted(collector.found.items())},
        "withheld": sorted(withheld),
        "erased": sorted(collector.erased),
    }
    cosigned = _cosigned(proposal, own, checkpoint)
    return bundle | {"format": formats.BUNDLE_V2, "witnessed": cosigned} if cosigned else bundle


def _cosigned(proposal: str, entries: dict[int, JSON], checkpoint: Checkpoint) -> list[JSON]:
    """The cosignatures that bound when it began, when it reached its status, and its last entry."""
    own = [index for index, entry in entries.items() if witnessed.must_be_seen(entry, proposal)]
    moves = [index for index in own if kinds.KINDS[entries[index]["kind"]].status]
    return cosignatures.around(min(own), {max(moves), max(own)}, checkpoint) if moves else []


def _named_in(proposal: str, raws: Iterable[bytes], kind: kinds.Kind, key: str) -> set[str]:
    """What the bodies of the entries of this kind have under this key."""
    bodies = [entry["body"] for entry in map(orjson.loads, raws) if entry["kind"] == kind.name]
    collector = ContentCollector(proposal)
    return {collector.json(body, of=proposal)[key] for body in bodies}


def _entries(subjects: Collection[str], kind_names: Collection[str], size: int) -> dict[int, bytes]:
    found = Entry.objects.filter(subject__in=subjects, kind__in=kind_names, leaf__index__lt=size)
    return {index: bytes(raw) for index, raw in found.values_list("leaf__index", "raw")}


def _adoptions(assessed_at: list[int], size: int) -> dict[int, bytes]:
    """For each of these positions in the log, the entry that adopted the policy then in force."""
    adoptions = _entries([kinds.POLICY], [kinds.POLICY_ADOPTED.name], size)
    in_force = {max((index for index in adoptions if index < position), default=None) for position in assessed_at}
    return {index: raw for index, raw in adoptions.items() if index in in_force}


def _collect_contents(proposal: str, entries: list[JSON], for_agent: bool) -> tuple[ContentCollector, set[str]]:
    collector = ContentCollector(proposal)
    kind_of = {entry["body"]: entry["kind"] for entry in entries}
    withheld = {body for body, kind in kind_of.items() if for_agent and kind not in BODIES_SHOWN_TO_AGENTS}

    def references_of(digest: str) -> Iterator[ContentRef]:
        piece = collector.json(digest, of=proposal)
        yield from (
            content_reader.referenced_by_entry(kind_of[digest], piece)
            if digest in kind_of
            else content_reader.referenced_by_content(piece)
        )
        if content_reader.first_version(piece["format"]) == formats.ASSESSMENT:
            yield piece["policy"], formats.POLICY

    references = collector.collect_references(kind_of.keys() - withheld, references_of)
    while references:
        withheld.update(digest for digest, format in references if for_agent and format not in FORMATS_SHOWN_TO_AGENTS)
        references = collector.collect_references({digest for digest, _ in references} - withheld, references_of)
    return collector, withheld
