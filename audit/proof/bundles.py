"""Verifies the evidence bundle of one proposal."""

from base64 import b64decode
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from audit.proof import attestations, canonical, content_reader, formats, merkle, witnessed
from audit.proof.canonical import JSON
from audit.proof.checkers import Checker
from audit.proof.content_reader import ContentReader, VerificationError
from audit.proof.cosignatures import WitnessKey
from audit.proof.interpreter import Interpreter
from audit.proof.lifecycle import ProposalHistory
from audit.proof.log_verifier import LogVerifier, open_checkpoint
from audit.proof.notes import Checkpoint, VerifierKey


@dataclass(frozen=True)
class VerifiedBundle:
    """What a valid bundle proves."""

    checkpoint: Checkpoint
    log: LogVerifier
    history: ProposalHistory
    entries: dict[int, JSON]  # by their places in the log
    withheld: Counter[str]  # by format
    erased: Counter[str]
    sightings: list[witnessed.Sighting]  # by the witnesses that were asked for
    is_cosigned: bool


def digest_of(bundle: JSON) -> str:
    return canonical.digest(canonical.dumps({key: value for key, value in bundle.items() if key != "attestation"}))


def verify(
    bundle: Any,
    key: VerifierKey,
    interpreter: Interpreter,
    since: Checkpoint | None = None,
    witnesses: Collection[WitnessKey] = (),
) -> VerifiedBundle:
    """The attestation comes last, as the other checks can say more exactly what is wrong."""
    try:
        content_reader.check_format(bundle, formats.BUNDLE)
        checkpoint = open_checkpoint(bundle["checkpoint"], key, bundle["console"])
        verified = _follow(bundle, LogVerifier(key, interpreter, Checker()), checkpoint, witnesses)
        attestations.check(bundle["attestation"], key, formats.BUNDLE, digest_of(bundle))
        if since:
            _check_since(bundle, checkpoint, since)
    except content_reader.MALFORMED as error:
        raise VerificationError(f"The bundle is malformed ({type(error).__name__}: {error}).") from None
    return verified


def _follow(
    bundle: JSON, log: LogVerifier, checkpoint: Checkpoint, witnesses: Collection[WitnessKey]
) -> VerifiedBundle:
    last, entries = -1, {}
    sightings = witnessed.verify(bundle.get("witnessed", ()), checkpoint, witnesses)
    contents = ContentReader(bundle["contents"], _each_once(bundle["erased"]), _each_once(bundle["withheld"]))
    for digest in bundle["erased"]:
        log.expect_erasure(digest)
    for item in bundle["entries"]:
        index, raw = item["index"], item["entry"].encode()
        try:
            if item.keys() != {"index", "entry", "proof"}:
                raise VerificationError("It has a key that this verifier does not know.")
            if index <= last or (index > 0 > last):
                raise VerificationError("The entries are not in the order of the log, from its first on.")
            if not merkle.includes(checkpoint.root, checkpoint.size, merkle.leaf_hash(raw), index, _hashes(item)):
                raise VerificationError("It is not in the log that the checkpoint signs.")
            entries[index] = log.follow(index, raw, contents)
            witnessed.check_time(sightings, index, entries[index])
        except VerificationError as error:
            raise VerificationError(f"Entry {index}: {error}") from None
        last = index
    if [id for id in log.histories if id not in log.permissions.relied_on] != [bundle["proposal"]]:
        raise VerificationError("Its entries are not those of the proposal that it names.")
    for digest in [digest for digest in bundle["contents"] if contents.used.get(digest) == formats.ASSESSMENT]:
        if assessment := contents.read(digest, formats.ASSESSMENT):
            contents.read(assessment["policy"], formats.POLICY)
    contents.check_all_used()
    log.check_key()
    log.check_erasures()
    withheld, erased = (Counter(contents.used[digest] for digest in bundle[part]) for part in ("withheld", "erased"))
    history = log.histories[bundle["proposal"]]
    last_own = max(index for index, entry in entries.items() if witnessed.must_be_seen(entry, history.id))
    witnessed.require_seen(sightings, witnesses, last_own, "all the entries of this proposal")
    return VerifiedBundle(checkpoint, log, history, entries, withheld, erased, sightings, "witnessed" in bundle)


def _check_since(bundle: JSON, checkpoint: Checkpoint, since: Checkpoint) -> None:
    if since.size > checkpoint.size:
        raise VerificationError(
            f"Its log has {checkpoint.size:,} entries, and the earlier checkpoint {since.size:,}. "
            "Either the log was rolled back, or the bundle is the older of the two."
        )
    consistency = bundle["consistency"]
    if since.size in (0, checkpoint.size):
        holds = since.root == (checkpoint.root if since.size else merkle.EMPTY_ROOT)
    elif consistency and consistency["old"] == since.size:
        holds = merkle.extends(checkpoint.root, checkpoint.size, since.root, since.size, _hashes(consistency))
    elif root := _root_at(bundle, checkpoint, since.size):
        holds = root == since.root
    else:
        raise VerificationError(
            f"It holds no proof that reaches the earlier checkpoint. Fetch it again with ?since={since.size}."
        )
    if not holds:
        raise VerificationError("Its log does not extend the earlier checkpoint: the log has forked.")


def _root_at(bundle: JSON, checkpoint: Checkpoint, size: int) -> bytes | None:
    """An inclusion proof holds all that lies left of its entry, and so the root just before and just after it."""
    for item in bundle["entries"]:
        if (index := item["index"]) in (size, size - 1):
            steps = zip(merkle.inclusion_spans(index, checkpoint.size), _hashes(item), strict=True)
            left = [sibling for (start, _), sibling in steps if start < index][::-1]
            return merkle.fold(left if index == size else [*left, merkle.leaf_hash(item["entry"].encode())])
    return None


def _hashes(holder: JSON) -> list[bytes]:
    return [b64decode(node, validate=True) for node in holder["proof"]]


def _each_once(digests: list[str]) -> set[str]:
    if len(set(digests)) != len(digests):
        raise VerificationError("It lists a digest twice.")
    return set(digests)
