"""The keys under which one account may be stored. A UK account has a sort code and number, and also an IBAN."""

from collections.abc import Collection

from approvals.actions import accounts
from approvals.policy import queries


class Spellings:
    """It asks the database only about sort codes, whose IBANs cannot be worked out."""

    def __init__(self, account_keys: Collection[str]) -> None:
        self._by_identity: dict[str, set[str]] = {}
        self.add(account_keys)

    def add(self, account_keys: Collection[str]) -> None:
        new = [key for key in account_keys if key not in self._by_identity.get(accounts.identity(key), ())]
        endings = set(filter(None, map(accounts.uk_iban_ending, new)))
        for key in [*new, *(queries.uk_ibans_ending_in(endings) if endings else ())]:
            self._by_identity.setdefault(accounts.identity(key), set()).add(key)

    def of(self, key: str) -> list[str]:
        """This key, and then the others of its account."""
        identity = accounts.identity(key)
        return [key, *sorted({identity, *self._by_identity.get(identity, ())} - {key})]
