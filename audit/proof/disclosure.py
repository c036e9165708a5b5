"""What an agent's copy of a bundle shows. A new kind of entry or content is withheld until it is listed here."""

from audit.proof import agent_log, formats, kinds, log_verifier

BODIES_SHOWN_TO_AGENTS = (
    log_verifier.ESSENTIAL
    | agent_log.TOKEN_KINDS
    | {kind.name for kind in (kinds.EXPLAINED, kinds.DENIED, kinds.CLAIMED, kinds.SUCCEEDED, kinds.FAILED)}
)
FORMATS_SHOWN_TO_AGENTS = {formats.DOCUMENT, formats.CLAIMS, formats.SIGNATURE}
