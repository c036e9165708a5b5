"""Every kind of log entry: its layer, the keys of its body, and how it reads.

The offline verifier refuses a kind that is not listed here, so the list covers every feature. Names and keys are
stored: never change or remove one.
"""

from dataclasses import dataclass
from typing import Literal

from audit.proof.statuses import Status


@dataclass(frozen=True)
class Kind:
    name: str
    sentence: str  # {actor}, {subject} and the keys of the body are filled in
    keys: frozenset[str]
    layer: Literal["persona", "execution"]
    status: Status | None  # what the subject becomes
    notable: bool  # something was refused or went wrong


KINDS: dict[str, Kind] = {}


def define(
    name: str,
    sentence: str,
    keys: str = "",
    status: Status | None = None,
    *,
    layer: Literal["persona", "execution"] = "execution",
    notable: bool = False,
) -> Kind:
    KINDS[name] = Kind(name, sentence, frozenset(keys.split()), layer, status, notable)
    return KINDS[name]


# The console and who may use it
FOUNDED = define("console.founded", "The console was set up at {origin}", "origin rp_id verifier_key")
ALARM = define("console.alarm", "Alarm: {cause}", "cause", notable=True)
RESTORED = define(
    "console.restored",
    "The database was restored from a backup. Entries from {lost_from} and before {lost_to} may be lost",
    "lost_from lost_to",
    notable=True,
)
KEY_ROTATED = define(
    "console.key_rotated", "The operator handed the log over to the key {verifier_key}", "former_key verifier_key"
)
SECRET_ROTATED = define(
    "console.secret_rotated",
    "The operator replaced the console's secret. Rows sealed again: {resealed}. Left broken: {broken}",
    "secret_id resealed broken",
)
PERSON_ADDED = define("person.added", "{actor} added {subject}", "name email")
PERSON_CORRECTED = define("person.corrected", "{actor} corrected the name or address of {subject}", "name email")
PERSON_INVITED = define("person.invited", "{actor} invited {subject} to create a passkey", "expires_at")
SIGNED_IN = define("person.signed_in", "{actor} signed in", "passkey")
SIGNED_OUT = define("person.signed_out", "{actor} signed out")
ROLE_GRANTED = define("role.granted", "{actor} gave {subject} the role {role}", "role")
ROLE_REVOKED = define("role.revoked", "{actor} took the role {role} from {subject}", "role")
ROLE_LIMITED = define("role.limited", "{actor} made the role {role} of {subject} end at {ends_at}", "role ends_at")
ROLE_UNLIMITED = define("role.unlimited", "{actor} let {subject} keep the role {role} without an end", "role")
STAND_IN_NAMED = define(
    "stand_in.named",
    "{subject} stands in for {absent} from {starts_at} until {ends_at}",
    "stand_in absent roles starts_at ends_at",
)
STAND_IN_ENDED = define("stand_in.ended", "{subject} no longer stands in for {absent}", "stand_in absent")
PASSKEY_ADDED = define("passkey.added", "A passkey was added for {subject}", "passkey public_key device_bound")
INVITATION_CANCELLED = define("person.invitation_cancelled", "{actor} cancelled an invitation for {subject}")
PASSKEY_REVOKED = define("passkey.revoked", "{actor} revoked a passkey of {subject}", "passkey")
PASSKEY_BACKUP_CHANGED = define(
    "passkey.backup_changed", "A passkey of {subject} changed its backup state", "passkey eligible backed_up"
)
AGENT_SET = define("agent.set", "{actor} set up the agent {subject}", "name owner actions most_a_minute most_open")
AGENT_RETIRED = define("agent.retired", "{actor} retired the agent {subject}")
UPLOAD_QUOTA_SET = define("agent.upload_quota_set", "{actor} changed the upload quota of {subject}", "mb_a_day")
TOKEN_ISSUED = define("token.issued", "{actor} issued a token for {subject}", "token expires_at")
TOKEN_LIMITED = define("token.limited", "{actor} made a token of {subject} expire at {expires_at}", "token expires_at")
TOKEN_REVOKED = define("token.revoked", "{actor} revoked a token of {subject}", "token")
FROZEN = define("console.frozen", "{actor} froze {subject}: {reason}", "freeze reason", notable=True)
FREEZE_LIFTED = define("console.thawed", "{actor} lifted a freeze on {subject}", "freeze")
ALARMS_CLEARED = define("console.alarms_cleared", "The operator cleared the alarms: {reason}", "reason", notable=True)
RECOVERED = define(
    "console.recovered", "The operator invited {subject} as an administrator: {reason}", "reason", notable=True
)
POLICY_ADOPTED = define("policy.adopted", "{actor} changed the policy", "policy")
PAYEE_SET = define("payee.set", "{actor} registered the payee {name} as {standing}", "name iban standing")
PAYEES_IMPORTED = define(
    "payees.imported",
    "{actor} imported suppliers: {changed} with a changed account, {renamed} renamed, {new} new",
    "changed renamed new decision",
)
BUDGET_SET = define("budget.set", "{actor} set a budget: {summary}", "summary holder currency period limit")
TIME_ZONE_SET = define("time_zone.set", "{actor} set the company's time zone to {name}", "name")
BUDGET_REMOVED = define("budget.removed", "{actor} removed a budget: {summary}", "summary holder currency period")

REGISTER_ENTRY_SET = define(
    "agent.registered", "{actor} set the purpose and review date of {subject}", "evaluated_for autonomy never review_by"
)
STOP_SET = define(
    "agent.stop_set", "{actor} limited the {measure} of {subject} by the {span}: {limit}", "measure span limit"
)
QUALIFIED = define("agent.qualified", "{actor} qualified {subject} on {model}", "profile model prompt tools basis")
DISQUALIFIED = define("agent.disqualified", "{actor} disqualified a profile of {subject}", "profile")

# What agents say
STEP_TAKEN = define(
    "agent.stepped",
    "{actor} took step {number} of the run {run}",
    "run number previous model prompt tools context memory progress cost",
    layer="persona",
)
UPLOADED = define("agent.uploaded", "{actor} uploaded {name}", "name media_type size digest", layer="persona")
EXPLAINED = define("agent.explained", "{actor} gave its reasons for {subject}", "claims", layer="persona")
INFORMED = define("agent.informed", "{actor} reported: {subject}", "fingerprint", Status.INFORMATION, layer="persona")

# A proposal's lifecycle
_ASSESSED = "fingerprint assessment requirement"
SUBMITTED = define("proposal.submitted", "{actor} proposed {subject}", f"{_ASSESSED} owner", Status.PROPOSAL)
REVISED = define(
    "proposal.revised", "{actor} submitted {subject} in place of the one before", f"{_ASSESSED} owner", Status.PROPOSAL
)
REASSESSED = define(
    "proposal.reassessed",
    "The checks on {subject} became stricter, so earlier signatures are void",
    _ASSESSED,
    Status.PROPOSAL,
)
REOPENED = define("proposal.reopened", "{subject} went back to review: {cause}", "cause", Status.PROPOSAL)
DENIED = define("proposal.denied", "Policy denied {subject}: {cause}", "cause", Status.DENIED, notable=True)
WITHDRAWN = define("proposal.withdrawn", "{actor} withdrew {subject}", "", Status.WITHDRAWN)
EXPIRED = define("proposal.expired", "{subject} expired", "", Status.EXPIRED)

_SIGNED = "fingerprint assessment signature"
APPROVED = define("review.approved", "{actor} signed to approve {subject}", _SIGNED)
ABSTAINED = define("review.abstained", "{actor} signed to abstain on {subject}", _SIGNED)
REJECTED = define("review.rejected", "{actor} signed to reject {subject}", _SIGNED, Status.REJECTED)
CHANGES_REQUESTED = define(
    "review.changes_requested",
    "{actor} signed to request changes to {subject}",
    _SIGNED,
    Status.CHANGES_REQUESTED,
)
NOTE_WRITTEN = define("review.note_written", "{actor} wrote a note on {subject}", "note")

_AUTHORITY = "fingerprint assessment signatures"
UNFUNDED = define("proposal.unfunded", "{subject} is approved, but no budget covers it", _AUTHORITY, Status.UNFUNDED)
AUTHORIZED = define("proposal.authorized", "{actor} authorized {subject}", _AUTHORITY, Status.AUTHORIZED)

# Standing permissions. The id of one is that of the proposal that asked for it.
OFFERED = define("permission.offered", "{actor} offered {subject}, drawn from a proposal before them", "drawn_from")
COVERED = define("permission.used", "A standing permission covers {subject}", "fingerprint permission")
PERMISSION_REVOKED = define("permission.revoked", "{actor} revoked {subject}")

_ATTEMPT = "fingerprint executor endpoint attempt not_after"
_OUTCOME = "reference detail"
SENT = define("execution.sent", "{actor} sent {subject} through the executor {executor}", _ATTEMPT, Status.EXECUTING)
SENT_AGAIN = define("execution.sent_again", "{actor} made attempt {attempt} at {subject}", _ATTEMPT)
CLAIMED = define(
    "execution.claimed", "{actor} took {subject} to carry it out itself", "fingerprint not_after", Status.EXECUTING
)
APPLYING = define("execution.applying", "{actor} began to apply {subject}", "fingerprint", Status.EXECUTING)
PUT_IN_FILE = define(
    "execution.gathered", "{actor} put {subject} into a SEPA file", "fingerprint file", Status.EXECUTING
)
SENT_BEFORE_RESTORE = define(
    "execution.adopted", "{subject} was found to have been sent before a restore", "fingerprint", Status.EXECUTING
)
NOTED = define("execution.noted", "Update on {subject}: {detail}", _OUTCOME)
INDETERMINATE = define(
    "execution.indeterminate",
    "The outcome of {subject} is unknown: {detail}",
    _OUTCOME,
    Status.INDETERMINATE,
    notable=True,
)
SUCCEEDED = define("execution.succeeded", "{actor} reported {subject} done", _OUTCOME, Status.SUCCEEDED)
FAILED = define("execution.failed", "{actor} reported that {subject} failed", _OUTCOME, Status.FAILED, notable=True)

SETTLED_BY_PEOPLE = define(
    "execution.settled", "Two reviewers signed to settle {subject} as {outcome}", "outcome decision"
)
RETURNED = define("execution.returned", "The bank returned the money of {subject}. {detail}", _OUTCOME, notable=True)
CONTRADICTED = define(
    "execution.contradicted", "The record of {subject} is contradicted: {detail}", "detail", notable=True
)
CONTRADICTION_CLOSED = define(
    "execution.contradiction_closed", "{actor} closed a contradiction about {subject}: {reason}", "contradiction reason"
)
COMPENSATED = define("proposal.compensated", "{actor} proposed to undo {subject}", "by")

# MCP gateways
TOOL_SET = define("gateway.tool_set", "{actor} set the tool {tool} of {subject} to {access}", "tool digest access")
RESULT_READ = define("gateway.result_read", "{actor} read the result of {subject}")

# SEPA files and the bank's reports
FILE_MADE = define("sepa.file_made", "{actor} made a SEPA file of {count} transfers", "digest count")
FILE_DOWNLOADED = define("sepa.file_downloaded", "{actor} downloaded a SEPA file", "download")
FILE_DOWNLOADED_AGAIN = define(
    "sepa.file_downloaded_again",
    "{actor} downloaded the SEPA file {subject} again (download {download})",
    "download",
    notable=True,
)
FILE_GIVEN_UP = define(
    "sepa.file_given_up", "Two reviewers signed that the bank will never pay the SEPA file {subject}", "decision"
)
MOVED_TO_FILE = define(
    "execution.moved_to_file", "{actor} put {subject} into a SEPA file that replaces its own", "fingerprint file"
)
PAYEE_NOT_VERIFIED = define(
    "payee.not_verified", "The payee of {subject} is marked, as the name failed Verification of Payee", notable=True
)
PAYEE_VERIFIED = define(
    "payee.verified", "The payee of {subject} passed Verification of Payee, and is no longer marked"
)
REPORT_UPLOADED = define("sepa.report_uploaded", "{actor} uploaded a bank's report of {lines} lines", "digest lines")

# Drills and absences
DRILLS_SET = define("drills.set", "{actor} set the number of drills a month to {a_month}", "a_month")
DRILL_FILED = define("drills.filed", "{subject} is a drill, with the flaw {flaw}", "poses_as flaw")
AWAY = define("person.away", "{actor} is away from {first_day} to {last_day}", "first_day last_day")
BACK = define("person.back", "{actor} is no longer away")

# Webhooks
WEBHOOK_ADDED = define("webhook.added", "{actor} added a webhook to {url}", "webhook url")
WEBHOOK_REMOVED = define("webhook.removed", "{actor} removed the webhook of {subject} to {url}", "webhook url")

# The record itself, and who reads it
ERASED = define("record.erased", "{actor} had content about {subject} erased", "ground digests")
HOLD_PLACED = define("record.held", "{actor} put {subject} under legal hold: {reason}", "hold reason")
HOLD_LIFTED = define("record.released", "{actor} lifted a legal hold on {subject}", "hold")
RETENTION_SET = define("record.retention_set", "{actor} set retention: {summary}", "summary days")
EXPORTED = define("record.exported", "{actor} exported {what}", "what filters")
VERIFIED = define("record.verified", "{actor} verified all {size} entries of the log", "size")
READER_ADDED = define("reader.added", "{actor} gave {name} a read-only token", "reader name scope")
READER_REVOKED = define("reader.revoked", "{actor} revoked the read-only token of {name}", "reader name")

# Refusals
_REFUSAL = "request code detail"
REFUSED = define("refusal.request", "{actor} was refused: {detail}", _REFUSAL, notable=True)
REFUSED_SIGNATURE = define("refusal.signature", "A signature by {actor} was refused: {detail}", _REFUSAL, notable=True)
REFUSED_AUTHORITY = define(
    "refusal.authority_claim", "{actor} claimed authority and was refused: {detail}", _REFUSAL, notable=True
)

# Actors that are neither people nor agents
CONSOLE = "console"
POLICY = "policy"
WORKER = "worker"
ANONYMOUS = "anonymous"  # a caller who proved no identity
