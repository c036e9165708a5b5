"""Composes one message from many notices. It gives amounts, and anyone's own words, only where the operator allows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.actions import money
from approvals.control import action_names
from approvals.core import links, text
from approvals.identity.models import Agent, Token
from approvals.notifications.config import Details
from approvals.notifications.models import Reason
from approvals.proposals.models import Proposal
from audit.proof.statuses import Status

_MAX_LINKS = 5  # under each heading
_MAX_NOTES = 3  # under each proposal
_MAX_NOTE_LENGTH = 300
# Chat and mail programs would make mentions, markup and links of these.
_LOOKALIKES = str.maketrans("<>[]@`*", "\u2039\u203a()\uff20'\u2217")


class Message(NamedTuple):
    subject: str
    body: str


class Note(NamedTuple):
    proposal: str
    writer: str
    text: str


def compose(
    news: Iterable[tuple[str, Proposal]],
    expiring: Sequence[tuple[Agent, Token]],
    notes: Sequence[Note] = (),
    *,
    details: Details,
) -> Message:
    groups: dict[tuple[str, str], dict[str, Proposal]] = defaultdict(dict)
    for reason, proposal in sorted(news, key=lambda each: Reason.values.index(each[0])):
        groups[reason, proposal.status if reason == Reason.OUTCOME else ""][proposal.id] = proposal
    headings, lines = [], []
    for (reason, status), by_id in groups.items():
        proposals = sorted(by_id.values(), key=lambda proposal: proposal.expires_at or proposal.revised_at)
        heading = _heading(status or reason, len(proposals)) % {"count": len(proposals)}
        totals = _totals(proposals) if details else ""
        headings.append(f"{heading} ({totals})" if totals else heading)
        lines.append(f"{headings[-1]}:")
        for proposal in proposals[:_MAX_LINKS]:
            line = _describe(proposal, details)
            if not status and proposal.expires_at:
                expiry = f"{proposal.expires_at:%-d %b, %H:%M}"
                line = _("%(what)s. Expires %(time)s UTC.") % {"what": line.removesuffix("."), "time": expiry}
            quoted = _quote(notes, proposal) if reason == Reason.NOTE and details is True else []
            lines += [line, *quoted, settings.ORIGIN + proposal.get_absolute_url()]
        if (more := len(proposals) - _MAX_LINKS) > 0:
            link = links.absolute_url("inbox", query={"show": "closed"} if status else None)
            lines.append(_("and %(more)d more: %(link)s") % {"more": more, "link": link})
        lines.append("")
    if expiring:
        headings.append(_heading(Reason.TOKEN, len(expiring)) % {"count": len(expiring)})
        lines.append(f"{headings[-1]}:")
        for agent, token in expiring:
            words = _("%(agent)s, on %(time)s UTC. An administrator can issue a new one:")
            lines.append(words % {"agent": _without_markup(agent.name), "time": f"{token.ends_at:%Y-%m-%d %H:%M}"})
            lines.append(links.absolute_url("agent-settings", agent.id))
        lines.append("")
    lines.append(_("Opening a link approves nothing. You decide in the console, with your passkey."))
    return Message(f"Countersign: {headings[0]}", "\n".join(lines))


def _describe(proposal: Proposal, details: Details) -> str:
    if details is True:
        return _without_markup(proposal.summary)
    if proposal.amount and details:
        return _("A payment of %(amount)s") % {"amount": money.display(proposal.amount, proposal.currency)}
    if proposal.amount:
        return _("A payment")
    if proposal.changes_console:
        return _("A change to the console")
    return _("An agent's request (%(action)s)") % {"action": action_names.noun_for(proposal.action)}


def _quote(notes: Sequence[Note], proposal: Proposal) -> list[str]:
    newest = [note for note in notes if note.proposal == proposal.id][-_MAX_NOTES:]
    return [_without_markup(text.one_line(f"{note.writer}: {note.text}", _MAX_NOTE_LENGTH)) for note in newest]


def _totals(proposals: Iterable[Proposal]) -> str:
    sums: dict[str, int] = defaultdict(int)
    for proposal in proposals:
        if proposal.amount:
            sums[proposal.currency] += proposal.amount
    return " + ".join(money.display(units, currency) for currency, units in sorted(sums.items()))


def _without_markup(summary: str) -> str:
    words = summary.translate(_LOOKALIKES).replace("://", ": //").split(" ")
    return " ".join(word.replace(".", "(.)") if _could_be_a_host(word) else word for word in words)


def _could_be_a_host(word: str) -> bool:
    return any(part[:2].isalpha() and len(part) > 1 for part in word.split(".")[1:])


def _heading(what: str, n: int) -> str:
    headings: dict[str, str] = {
        Reason.WAITING: ngettext("%(count)d proposal waits for review", "%(count)d proposals wait for review", n),
        Reason.REMINDER: ngettext("%(count)d proposal is still waiting", "%(count)d proposals are still waiting", n),
        Reason.ESCALATION: ngettext(
            "%(count)d proposal may expire undecided", "%(count)d proposals may expire undecided", n
        ),
        Reason.ABSTENTION: ngettext(
            "A reviewer abstained on %(count)d proposal", "Reviewers abstained on %(count)d proposals", n
        ),
        Reason.NOTE: ngettext("%(count)d proposal has a new note", "%(count)d proposals have new notes", n),
        Reason.TOKEN: ngettext("%(count)d agent token expires soon", "%(count)d agent tokens expire soon", n),
        Status.SUCCEEDED: ngettext("%(count)d proposal was carried out", "%(count)d proposals were carried out", n),
        Status.FAILED: ngettext("%(count)d proposal failed", "%(count)d proposals failed", n),
        Status.INDETERMINATE: ngettext("%(count)d outcome is unknown", "%(count)d outcomes are unknown", n),
        Status.UNFUNDED: ngettext("%(count)d proposal has no budget", "%(count)d proposals have no budget", n),
        Status.REJECTED: ngettext("%(count)d proposal was rejected", "%(count)d proposals were rejected", n),
        Status.DENIED: ngettext("Policy denied %(count)d proposal", "Policy denied %(count)d proposals", n),
        Status.EXPIRED: ngettext("%(count)d proposal expired", "%(count)d proposals expired", n),
        Status.WITHDRAWN: ngettext("%(count)d proposal was withdrawn", "%(count)d proposals were withdrawn", n),
    }
    return headings[what]
