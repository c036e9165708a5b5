"""Has the witnesses in witnesses.yaml cosign the log, by C2SP tlog-witness. Nothing waits for them."""

import logging
import re
from base64 import b64encode
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from django.conf import settings
from django.utils import timezone
from pydantic import AfterValidator, Field, PlainValidator

from approvals.core import endpoints
from approvals.execution.executors.transport import NoResponse, Response, Transport
from approvals.policy.schema import Duration, Section
from approvals.policy.yaml_file import ConfigError, YamlFile
from audit import checkpoints, cosignatures, keys, tree
from audit.models import Witness
from audit.proof.cosignatures import WitnessKey
from audit.proof.notes import Checkpoint, InvalidNote

logger = logging.getLogger(__name__)

TIMEOUT = timedelta(seconds=10)
MAX_WITNESSES = 10
_RETRY_AFTER = timedelta(minutes=1)
_RENEW_AFTER = timedelta(minutes=30)  # so that a cosignature also shows until when the log had not grown
_MAX_CONFLICTS = 3
_REFUSALS = {
    403: "It does not accept the log's key. Give its operator the verifier key in force.",
    404: "It does not know this log. Give its operator the verifier key, and check the URL.",
    409: "It has seen another history of this log.",
    422: "It has seen another history of this log.",
}


class WitnessSettings(Section):
    key: Annotated[WitnessKey, PlainValidator(lambda given: WitnessKey.parse(str(given)))]
    url: Annotated[str, AfterValidator(endpoints.validate_url)] | None = None  # none: it reports by itself


class Settings(Section):
    witnesses: list[WitnessSettings] = Field([], max_length=MAX_WITNESSES)
    every: Duration = timedelta(seconds=10)


class _NotCosigned(Exception):
    pass


def path() -> Path:
    return Path(settings.DATA_DIR) / "witnesses.yaml"


def load() -> Settings:
    """Raises ConfigError. The file is read each time, so a change needs no restart."""
    try:
        return _parse(path().read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return Settings()
    except (OSError, UnicodeError) as error:
        raise ConfigError([f"The file cannot be read as UTF-8 text: {error}."]) from None


@lru_cache(maxsize=1)
def _parse(source: str) -> Settings:
    return YamlFile(source).validate(Settings)


def _load_if_valid() -> Settings:
    """`countersign doctor` and the Log health page report a mistake in the file."""
    try:
        return load()
    except ConfigError:
        return Settings()


def states() -> list[Witness]:
    """Of each configured witness. Raises ConfigError."""
    labels = [each.key.label for each in load().witnesses]
    stored = Witness.objects.in_bulk(labels)
    return [stored.get(label) or Witness(label=label) for label in labels]


def due() -> list[str]:
    """The labels of the witnesses to ask now."""
    configured, now = _load_if_valid(), timezone.now()
    labels = [each.key.label for each in configured.witnesses if each.url]
    if not labels or not (newest := _newest()):
        return []
    stored = Witness.objects.in_bulk(labels)

    def is_due(state: Witness | None) -> bool:
        if not state or not state.tried_at:
            return True
        is_current = state.size == newest[1].size and not state.problem
        pause = _RENEW_AFTER if is_current else _RETRY_AFTER if state.problem else timedelta()
        return now >= state.tried_at + max(pause, configured.every)

    return [label for label in labels if is_due(stored.get(label))]


def ask(label: str) -> None:
    for witness in _load_if_valid().witnesses:
        if witness.key.label == label and witness.url:
            state, _ = Witness.objects.get_or_create(label=label)
            try:
                _add_checkpoint(witness.key, witness.url, state.size)
            except _NotCosigned as problem:
                if str(problem) != state.problem:
                    logger.warning("The witness %s did not cosign. %s", witness.key.name, problem)
                Witness.objects.filter(label=label).update(tried_at=timezone.now(), problem=str(problem))


def accept(note: str, checkpoint: Checkpoint) -> None:
    """Keeps the cosignatures in a note that a witness has sent by itself. Raises InvalidNote."""
    for witness in _load_if_valid().witnesses:
        if cosignature := witness.key.cosignature_on(note):
            fresh = Witness.objects.filter(size__gte=checkpoint.size, cosigned_at__gt=timezone.now() - _RENEW_AFTER)
            if not fresh.filter(label=witness.key.label).exists():
                cosignatures.store(witness.key, keys.log_signer().sign(str(checkpoint)), cosignature)


def _newest() -> tuple[str, Checkpoint] | None:
    """Takes no lock. None before the first checkpoint, and while a restored database is behind it."""
    if not (note := checkpoints.newest()):
        return None
    checkpoint = Checkpoint.open(note, keys.log_signer().verifier_key)
    return (note, checkpoint) if checkpoint.size <= tree.size() else None


def _add_checkpoint(key: WitnessKey, url: str, old: int) -> None:
    """`old` is a guess at the size that the witness last cosigned, which it corrects with a 409."""
    for attempt in range(_MAX_CONFLICTS):
        if not (newest := _newest()):
            return
        note, checkpoint = newest
        if old > checkpoint.size:
            if attempt:
                raise _NotCosigned(f"It has seen {old:,} entries, which is more than the log has now.")
            old = 0
        proof = "".join(
            f"{b64encode(node).decode()}\n" for node in cosignatures.consistency_proof(old, checkpoint.size)
        )
        response = _post(url, f"old {old}\n{proof}\n{note}")
        size = re.fullmatch(rb"(0|[1-9][0-9]{0,18})\n", response.body)
        if response.status != 409 or not size or int(size[1]) == old:
            _store_answer(key, note, response)
            return
        old = int(size[1])
    raise _NotCosigned("It keeps naming another size as the one that it saw last.")


def _post(url: str, body: str) -> Response:
    transport = Transport(url, TIMEOUT, max_body_bytes=endpoints.MAX_BODY_BYTES, keeps_connections=False)
    target = f"{(endpoints.parse(url).path or '').rstrip('/')}/add-checkpoint"
    try:
        return transport.request("POST", target, {"Content-Type": "text/plain; charset=utf-8"}, body.encode())
    except NoResponse as error:
        raise _NotCosigned(error.answer.detail) from None


def _store_answer(key: WitnessKey, note: str, response: Response) -> None:
    if response.status != 200:
        raise _NotCosigned(_REFUSALS.get(response.status, f"It answered with HTTP status {response.status}."))
    try:
        cosignature = key.cosignature_on(note + response.body.decode(errors="replace"))
    except InvalidNote as error:
        raise _NotCosigned(f"Its answer is not valid. {error}") from None
    if not cosignature:
        raise _NotCosigned("Its answer has no cosignature by the key in witnesses.yaml.")
    cosignatures.store(key, note, cosignature)
