"""The offline verifier: the checks of audit.proof, with the console's own actions and policy. It needs no Django."""

from collections.abc import Collection, Iterable
from typing import Any

from approvals.actions import dialog
from approvals.verifier import permissions, replay
from audit.proof import bundles, exports
from audit.proof.cosignatures import WitnessKey
from audit.proof.interpreter import Interpreter
from audit.proof.notes import Checkpoint, VerifierKey

_INTERPRETER = Interpreter(dialog.of, replay.discrepancy, permissions.limits, permissions.mismatch, permissions.amount)


def verify_bundle(
    bundle: Any, key: VerifierKey, since: Checkpoint | None = None, witnesses: Collection[WitnessKey] = ()
) -> bundles.VerifiedBundle:
    return bundles.verify(bundle, key, _INTERPRETER, since, witnesses)


def verify_export(
    lines: Iterable[bytes], key: VerifierKey, since: Checkpoint | None = None, witnesses: Collection[WitnessKey] = ()
) -> exports.VerifiedExport:
    return exports.verify(lines, key, _INTERPRETER, since, witnesses)
