"""Puts together the evidence for one proposal. audit/proof/bundles.py verifies it."""

from base64 import b64encode
from collections.abc import Collection, Iterator

import orjson
from django.conf import settings

from audit import evidence, keys, sql, tree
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
)
from audit.proof.canonical import JSON

MAX_REFUSALS = 100  # an agent can earn any number, and no proof rests on them

_OF_ACTORS = [*signer_log.KINDS, *agent_log.KINDS, kinds.PERSON_ADDED.name]
# What an agent's copy shows is listed, so that a new kind of entry or content is withheld until someone decides.
_AGENTS_BODIES = (
    log_verifier.ESSENTIAL
    | agent_log.TOKEN_KINDS
    | {kind.name for kind in (kinds.EXPLAINED, kinds.DENIED, kinds.CLAIMED, kinds.SUCCEEDED, kinds.FAILED)}
)
_AGENTS_FORMATS = {formats.DOCUMENT, formats.CLAIMS, formats.SIGNATURE}


def build(proposal: str, *, for_agent: bool = False, since: int | None = None) -> JSON:
    """`since` is the size of an earlier checkpoint, to which the bundle is to hold a consistency proof."""
    while not (bundle := _attempt(proposal, for_agent, since)):
        pass
    return bundle | {"attestation": attestations.sign(keys.log_signer(), formats.BUNDLE, bundles.digest_of(bundle))}


def _attempt(proposal: str, for_agent: bool, since: int | None) -> JSON | None:
    """None if something was erased after the checkpoint was taken, which the bundle could then not account for."""
    note, checkpoint = evidence.current_checkpoint()
    size = checkpoint.size
    raws = _of_proposal(proposal, size)
    own = [orjson.loads(raw) for raw in raws.values()]
    actors = {entry["actor"] for entry in own if entry["kind"] in log_verifier.ESSENTIAL - {kinds.ERASED.name}}
    raws |= _entries(actors, _OF_ACTORS, size)
    raws |= _entries([kinds.CONSOLE], [kinds.FOUNDED.name, kinds.KEY_ROTATED.name, kinds.RESTORED.name], size)

    gathered, withheld = _contents(proposal, [orjson.loads(raw) for raw in raws.values()], for_agent)
    erasures = _entries({erasure.about for erasure in gathered.erased.values()}, [kinds.ERASED.name], size)
    gathered.gather(orjson.loads(raw)["body"] for raw in erasures.values())
    if gathered.erased and evidence.erased_since(size):
        return None
    raws |= erasures

    indexes = sorted(raws)
    consistency = None
    if since and since <= size:
        proof = tree.hashes_of(merkle.consistency_spans(since, size))
        consistency = {"old": since, "proof": [b64encode(node).decode() for node in proof]}
    return {
        "format": formats.BUNDLE,
        "console": settings.LOG_ORIGIN,
        "proposal": proposal,
        "checkpoint": note,
        "consistency": consistency,
        "entries": [
            {"index": index, "entry": raws[index].decode(), "proof": proof}
            for index, proof in zip(indexes, evidence.inclusion_proofs(indexes, size), strict=True)
        ],
        "contents": {digest: raw.decode() for digest, raw in sorted(gathered.found.items())},
        "withheld": sorted(withheld),
        "erased": sorted(gathered.erased),
    }


def _of_proposal(proposal: str, size: int) -> dict[int, bytes]:
    found = sql.rows(
        "SELECT index, raw FROM ("
        " SELECT id, raw, kind, row_number() OVER (PARTITION BY kind ORDER BY id DESC) AS age"
        " FROM audit_entry WHERE subject = %s"
        ") e JOIN audit_leaf ON entry_id = e.id WHERE index < %s AND (age <= %s OR NOT starts_with(kind, 'refusal.'))",
        proposal,
        size,
        MAX_REFUSALS,
    )
    return dict(found)


def _entries(subjects: Collection[str], named: Collection[str], size: int) -> dict[int, bytes]:
    found = Entry.objects.filter(subject__in=subjects, kind__in=named, leaf__index__lt=size)
    return {index: bytes(raw) for index, raw in found.values_list("leaf__index", "raw")}


def _contents(proposal: str, entries: list[JSON], for_agent: bool) -> tuple[ContentCollector, set[str]]:
    gathered = ContentCollector(proposal)
    kind_of = {entry["body"]: entry["kind"] for entry in entries}
    withheld = {body for body, kind in kind_of.items() if for_agent and kind not in _AGENTS_BODIES}

    def within(digest: str) -> Iterator[ContentRef]:
        piece = gathered.json(digest, of=proposal)
        yield from (
            content_reader.referenced_by_entry(kind_of[digest], piece)
            if digest in kind_of
            else content_reader.referenced_by_content(piece)
        )
        if piece["format"] == formats.ASSESSMENT:
            yield piece["policy"], formats.POLICY

    named = gathered.onward(kind_of.keys() - withheld, within)
    while named:
        withheld.update(digest for digest, format in named if for_agent and format not in _AGENTS_FORMATS)
        named = gathered.onward({digest for digest, _ in named} - withheld, within)
    return gathered, withheld
