"""What a reviewer should know of a proposal as things stand now. The inbox, review page and batch page all ask here."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from django.utils.translation import gettext as _

from approvals import actions
from approvals.core import text
from approvals.persona import profiles
from approvals.policy import coverage, current, drift, duplicate_check, invoice_check, payee_check, store
from approvals.policy.current import CurrentVerdict
from approvals.policy.facts import Snapshot
from approvals.policy.shell import names as shell
from approvals.policy.verdicts import SATISFIED, VIOLATED
from approvals.policy.visibility import Viewer
from approvals.proposals.models import CONSOLE, Proposal
from approvals.review import repeats
from approvals.review.approval_state import ApprovalState
from approvals.views import finding_sentences, text_filters
from approvals.views.finding_sentences import Subject
from audit import alarms
from audit.content import Contents
from audit.proof.canonical import JSON
from audit.proof.statuses import Status

_MAX_COMMENT_LENGTH = 300
_REPEATS = (duplicate_check.RULE, invoice_check.RULE)


class Grade(StrEnum):
    """Gravest first."""

    DENY = "deny"
    ALERT = "alert"  # a warning that is a usual sign of fraud or of paying twice
    WARN = "warn"
    UNCHECKED = "unchecked"
    NOTE = "note"


@dataclass(frozen=True)
class Finding:
    grade: Grade
    sentence: str
    detail: str = ""
    is_about_account: bool = False  # the payee is registered with another
    other: str = ""  # the id of a proposal that this one repeats


@dataclass(frozen=True)
class Report:
    current: CurrentVerdict
    findings: list[Finding]
    earlier: list[Proposal]  # the same call or payment, ended

    @property
    def warns(self) -> bool:
        return any(each.grade in (Grade.DENY, Grade.ALERT, Grade.WARN) for each in self.findings)

    @property
    def is_alarming(self) -> bool:
        return any(each.grade in (Grade.DENY, Grade.ALERT) for each in self.findings)

    @property
    def is_checked(self) -> bool:
        return all(each.grade != Grade.UNCHECKED for each in self.findings)

    @property
    def doubts_account(self) -> bool:
        return any(each.is_about_account for each in self.findings)

    @property
    def has_passed_checks(self) -> bool:
        return any(not check["effect"] for check in self.current.verdict.checks)

    @property
    def invites_approval(self) -> bool:
        """A large amount calls for more people, and is no reason to doubt the payment."""
        checks = (check for check in self.current.verdict.checks if check["rule"] not in _REPEATS)
        doubts = (check["effect"] == "warn" and check["outcome"] != SATISFIED for check in checks)
        return not self.is_alarming and not any(doubts)

    def state_now(self, state: ApprovalState) -> ApprovalState:
        """Under stricter terms it will need other signatures, and none that it has will count."""
        if self.current.is_stricter and not self.current.denial:
            return replace(state, requirement=self.current.verdict.requirement, decisions=[])
        return state


def load(
    viewer: Viewer,
    proposals: Sequence[Proposal],
    contents: Contents,
    snapshot: Snapshot,
    endings: Collection[Status] = (Status.REJECTED,),
    *,
    with_totals: bool = False,
) -> dict[str, Report]:
    """Each has an assessment. Of one whose document is not in `contents`, only what is stored is reported."""
    verdicts = current.load(proposals, contents, snapshot, with_totals=with_totals)
    earlier = repeats.find(proposals, contents, endings)
    drifted = [each for each in proposals if each.is_unsent and drift.FACT in verdicts[each.id].facts]
    changes = profiles.changes_since_approval({(each.proposer, each.profile) for each in drifted})
    reports = {}
    for proposal in proposals:
        is_read = proposal.fingerprint in contents.found
        document = contents.json(proposal.fingerprint, of=proposal.id) if is_read else {}
        verdict, before = verdicts[proposal.id], viewer.visible(earlier.get(proposal.id, []))
        found = list(
            _of_checks(viewer, proposal, document, verdict, changes.get((proposal.proposer, proposal.profile)))
        )
        if rejected := next((each for each in before if each.status == Status.REJECTED), None):
            same = _("The same payment was rejected before") if proposal.amount else _("This was rejected before")
            comment = text.one_line(rejected.cause, _MAX_COMMENT_LENGTH)
            found.append(Finding(Grade.ALERT, same, comment and f"“{comment}”"))
        if text.has_escapes(proposal.summary) or text_filters.is_odd(document.get("parameters")):
            detail = _("They are invisible, reorder text or come from another script. Each is shown as a marked code.")
            found.append(Finding(Grade.ALERT, _("This has hidden or lookalike characters"), detail))
        stored = contents.json(proposal.assessment, of=proposal.id)
        if not (verdict.is_stricter or proposal.executor == CONSOLE or coverage.is_checked(stored, proposal.action)):
            found.append(Finding(Grade.UNCHECKED, _("Not checked"), _("No rule looked at what this does.")))
        found.sort(key=lambda each: list(Grade).index(each.grade))
        reports[proposal.id] = Report(verdict, _each_once(found), before)
    return reports


def _each_once(found: list[Finding]) -> list[Finding]:
    """Two checks can find the same, as a block and a rule about the register do."""
    by_sentence: dict[str, Finding] = {}
    for finding in found:
        by_sentence.setdefault(finding.sentence, finding)
    return list(by_sentence.values())


def _of_checks(
    viewer: Viewer, proposal: Proposal, document: JSON, verdict: CurrentVerdict, change: profiles.Change | None
) -> Iterator[Finding]:
    try:
        policy = store.load(verdict.policy)
    except alarms.Tampered:  # one damaged policy must not take down a whole list
        policy = None
    payment = actions.payment_of(document, has_amount=bool(proposal.amount))
    subject = Subject(policy, proposal.action, payment, verdict.facts, verdict.totals)
    checks = [check for check in verdict.verdict.checks if check["effect"]]
    if verdict.duplicate:
        other = verdict.duplicate.other
        has_page = other.proposer and not viewer.hidden_among([other.id])  # one that a restore lost has no proposer
        sentence, detail = finding_sentences.duplicate(verdict.duplicate, subject)
        yield Finding(Grade.ALERT, sentence, detail, other=other.id if has_page else "")
    if verdict.denial and not verdict.verdict.denial:
        yield Finding(Grade.DENY, _("Policy no longer allows this"), verdict.denial)
    if danger := subject.value(shell.DANGER):
        is_lasting = shell.IRREVERSIBLE in subject.facts[shell.FOUND]["value"]
        yield Finding(Grade.WARN if is_lasting else Grade.NOTE, str(danger))
        checks = [check for check in checks if not (is_lasting and _only_warns_of_danger(check, subject))]
    for check in checks:
        if check["rule"] == drift.RULE:
            yield Finding(Grade.WARN, _profile_change(change), _("Compared with its last approved proposal."))
        elif check["rule"] not in _REPEATS or not verdict.has_read_duplicates:
            yield _of_check(check, subject)
        elif not verdict.duplicate:
            yield Finding(Grade.NOTE, _("An earlier payment that this repeated has ended without being paid"))
    for check in verdict.outgrown:
        detail = _("The total has grown since this was proposed. That does not change who must approve this one.")
        yield Finding(Grade.NOTE, finding_sentences.describe(check, subject)[0], detail)
    for check in verdict.earlier_demands:
        if not subject.is_allowance(check["rule"]):
            yield Finding(Grade.NOTE, _("The rule “%(title)s” applied when this was proposed") % check)


def _only_warns_of_danger(check: JSON, subject: Subject) -> bool:
    """The sentence about the command says the same, and more exactly."""
    rule = subject.rule(check["rule"])
    is_about_danger = bool(rule and rule.facts and rule.facts <= {shell.FOUND, f"shell.{shell.IRREVERSIBLE}"})
    return is_about_danger and (check["outcome"], check["effect"]) == (VIOLATED, "warn")


def _of_check(check: JSON, subject: Subject) -> Finding:
    rule = subject.rule(check["rule"])
    is_about_payee = check["outcome"] == VIOLATED and bool(rule and payee_check.STATUS in rule.facts)
    status = subject.value(payee_check.STATUS) if is_about_payee else None
    if check["effect"] == "deny":
        grade = Grade.DENY
    elif subject.is_allowance(check["rule"]) or (check["outcome"], check["effect"]) == (SATISFIED, "escalate"):
        grade = Grade.NOTE
    elif status in (payee_check.OTHER_ACCOUNT, payee_check.OTHER_NAME) or check["rule"] in _REPEATS:
        grade = Grade.ALERT
    else:
        grade = Grade.WARN
    return Finding(grade, *finding_sentences.describe(check, subject), status == payee_check.OTHER_ACCOUNT)


def _profile_change(change: profiles.Change | None) -> str:
    if not change:
        return _("The agent's model, prompt or tools changed")
    before, after = change
    if not after:
        return _("The agent no longer says which model it runs on")
    if not before:
        return _("The agent now says that it runs on %(model)s") % {"model": after.model}
    if before.model != after.model:
        return _("The agent's model changed from %(old)s to %(new)s") % {"old": before.model, "new": after.model}
    if before.prompt == after.prompt:
        return _("The agent's tools changed")
    return _("The agent's prompt changed") if before.tools == after.tools else _("The agent's prompt and tools changed")
