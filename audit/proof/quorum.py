"""Who must sign, and whether those who did are enough.

A requirement holds quorums, and each must be met by itself. Within a quorum a person fills one seat.
A seat names a role, or several of which any will do: "reviewer:cfo|reviewer:finance".
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

from audit.proof.canonical import JSON

REVIEWER = "reviewer"  # a member of a group holds "reviewer:GROUP" as well

# The roles of each distinct person who signed, in the order in which they did. A person's id is a role of theirs.
SignerRoles = Sequence[Collection[str]]


OWNER = "owner"  # held, for one proposal, by the owner of the agent that proposed it


def seat_for(roles: Iterable[str]) -> str:
    return "|".join(sorted(set(roles)))


def roles_in(seat: str) -> list[str]:
    return seat.split("|")


def fills(seat: str, roles: Collection[str]) -> bool:
    return seat in roles or any(role in roles for role in roles_in(seat))


def _is_within(seat: str, wider: str) -> bool:
    """Whoever fills the seat fills the wider one. The members of a group, "reviewer:GROUP", are reviewers too."""
    return all(fills(wider, {role, role.partition(":")[0]}) for role in roles_in(seat))


@dataclass(frozen=True)
class Quorum:
    seats: tuple[str, ...]  # the role that each seat takes
    ordered: bool = False

    def open_seats(self, signers: SignerRoles) -> tuple[str, ...]:
        if not signers:
            return self.seats
        if self.ordered:
            filled = 0
            for roles in signers:
                if filled < len(self.seats) and fills(self.seats[filled], roles):
                    filled += 1
            return self.seats[filled:]

        seated: dict[int, Collection[str]] = {}

        def find_seat(roles: Collection[str], tried: set[int]) -> bool:
            """Takes a free seat, or one whose holder can move to another."""
            for number, seat in enumerate(self.seats):
                if fills(seat, roles) and number not in tried:
                    tried.add(number)
                    if number not in seated or find_seat(seated[number], tried):
                        seated[number] = roles
                        return True
            return False

        for roles in signers:
            find_seat(roles, set())
        return tuple(seat for number, seat in enumerate(self.seats) if number not in seated)

    def implies(self, other: Quorum) -> bool:
        """Whoever meets this quorum also meets the other."""
        if other.ordered and not self.ordered:
            return False
        return not other.open_seats([{each for each in other.seats if _is_within(seat, each)} for seat in self.seats])


def _group_seats(quorums: Sequence[Quorum]) -> tuple[str, ...]:
    """The highest count of each group. A seat for finance also counts towards one for "finance or cfo"."""
    named = dict.fromkeys(seat for quorum in quorums for seat in quorum.seats if ":" in seat)
    seats: list[str] = []
    for seat in sorted(named, key=lambda seat: len(roles_in(seat))):
        needed = max(sum(_is_within(each, seat) for each in quorum.seats) for quorum in quorums)
        seats += [seat] * (needed - sum(_is_within(each, seat) for each in seats))
    return tuple(seats)


@dataclass(frozen=True)
class Requirement:
    quorums: tuple[Quorum, ...] = ()
    device_bound: bool = False
    proposer_signs: bool = False  # for some changes to the console, and never for an agent's proposal
    confirmed_by_browser: bool = False  # every approval has to come from the browser's payment dialog

    @classmethod
    @lru_cache(maxsize=1024)
    def strictest(cls, *requirements: Requirement) -> Self:
        """Unordered quorums become one, so that a person in two groups does not stand for both."""
        quorums = [quorum for requirement in requirements for quorum in requirement.quorums]
        unordered = [quorum for quorum in quorums if not quorum.ordered]
        groups = _group_seats(unordered)
        largest = max((quorum.seats for quorum in unordered), key=len, default=())
        others = [seat.partition(":")[0] for seat in largest[len(groups) :]]

        kept: list[Quorum] = []
        # An unordered one survives only where seats overlap, as "a or b" and "a or c" do, and merging lost one.
        for quorum in [Quorum((*groups, *others)), *quorums]:
            if quorum.seats and not any(stricter.implies(quorum) for stricter in kept):
                kept = [weaker for weaker in kept if not quorum.implies(weaker)] + [quorum]
        return cls(
            tuple(kept),
            device_bound=any(requirement.device_bound for requirement in requirements),
            confirmed_by_browser=any(requirement.confirmed_by_browser for requirement in requirements),
        )

    @classmethod
    def from_json(cls, data: JSON) -> Self:
        quorums = (Quorum(tuple(quorum["seats"]), quorum["ordered"]) for quorum in data["quorums"])
        return cls(
            tuple(quorums), data["device_bound"], data["proposer_signs"], data.get("confirmed_by_browser", False)
        )

    def to_json(self) -> JSON:
        quorums = [{"seats": list(quorum.seats), "ordered": quorum.ordered} for quorum in self.quorums]
        data = {"quorums": quorums, "device_bound": self.device_bound, "proposer_signs": self.proposer_signs}
        if self.confirmed_by_browser:
            data["confirmed_by_browser"] = True
        return data

    @cached_property
    def seats(self) -> set[str]:
        """Every role that can fill one."""
        return {role for quorum in self.quorums for seat in quorum.seats for role in roles_in(seat)}

    def with_seat_replaced(self, seat: str, by: str) -> Self:
        quorums = (
            replace(each, seats=tuple(by if one == seat else one for one in each.seats)) for each in self.quorums
        )
        return replace(self, quorums=tuple(quorums))

    def missing(self, signers: SignerRoles) -> list[Quorum]:
        """What is left of each quorum that is not met."""
        rests = (Quorum(quorum.open_seats(signers), quorum.ordered) for quorum in self.quorums)
        return [rest for rest in rests if rest.seats]

    def implies(self, other: Requirement) -> bool:
        flags = self.device_bound >= other.device_bound and self.proposer_signs <= other.proposer_signs
        flags = flags and self.confirmed_by_browser >= other.confirmed_by_browser
        return flags and all(any(ours.implies(theirs) for ours in self.quorums) for theirs in other.quorums)
