"""What a file can leave unproved and still verify, because it is an agent's copy, older, or partly erased."""

from enum import StrEnum


class Gap(StrEnum):
    """Each reads as an item under "Not proved" or "Taken on trust"."""

    REQUIREMENT = "Who had to sign, as the document, assessment or policy is withheld or erased"
    ADOPTION = "That the policy was adopted and in force, as the file does not show that"
    EXECUTOR = "That it went to the executor that was signed, as the document or the attempt is withheld or erased"
    OWNER = "Who owned the agent, and so could not approve, as the agent's settings are withheld or erased"
    TOKENS = "That no signer had issued the agent's token, as the file does not show its tokens"
    SIGNATURE = "An approval whose signature was erased with the payment that it named"
    CONSOLE_CHANGE = "How many people a change to the console needed, which depends on who held which role"
    PERMISSION_MATCH = "That it lay within its permission, as one of the two documents is erased"
    PERMISSION_PROFILE = "That it had the profile of its permission, as that is erased or comes from the steps of a run"
    CLOCKS = "The order in time of entries less than a minute apart, as a later one has an earlier time"

    @property
    def is_omission(self) -> bool:
        """Whether it comes of something left out, which a forger can do too. A whole file can have the others."""
        return self not in (Gap.CONSOLE_CHANGE, Gap.PERMISSION_PROFILE, Gap.CLOCKS)
