"""The name, version and keys of every format. docs/formats.md describes each."""

from collections.abc import Iterable

ASSESSMENT = "countersign/assessment/v1"
ASSESSMENT_V2 = "countersign/assessment/v2"  # its requirement has confirmed_by_browser
BODY = "countersign/body/v1"
BUNDLE = "countersign/bundle/v1"
BUNDLE_V2 = "countersign/bundle/v2"  # it also has witnessed
CLAIMS = "countersign/claims/v1"
COMMENT = "countersign/comment/v1"
DOCUMENT = "countersign/document/v1"
DOCUMENT_V2 = "countersign/document/v2"  # the same, but its target has further keys
ENTRY = "countersign/entry/v1"
EXPORT = "countersign/export/v1"
EXPORT_V2 = "countersign/export/v2"  # its head also has witnessed
POLICY = "countersign/policy/v1"
SIGNATURE = "countersign/signature/v1"
STATEMENT = "countersign/statement/v1"
TOOL_RESULT = "countersign/tool-result/v1"


def _keys(names: str) -> frozenset[str]:
    return frozenset(["format", *names.split()])


# A body has the keys of its kind.
KEYS = {
    ASSESSMENT: _keys("fingerprint policy facts checks requirement at salt"),
    BUNDLE: _keys("console proposal checkpoint consistency entries contents withheld erased attestation"),
    CLAIMS: _keys("salt"),
    COMMENT: _keys("text salt"),
    DOCUMENT: _keys("console proposal revision proposer action parameters target attachments claims expires_at salt"),
    ENTRY: _keys("kind layer time actor subject body"),
    EXPORT: _keys("console checkpoint"),
    POLICY: _keys("source salt"),
    SIGNATURE: _keys("statement credential rp_id origin"),
    STATEMENT: _keys("console reviewer decision items comment nonce expires_at"),
}
KEYS |= {BUNDLE_V2: KEYS[BUNDLE] | {"witnessed"}, EXPORT_V2: KEYS[EXPORT] | {"witnessed"}}
OPTIONAL_KEYS = {CLAIMS: _keys("text rationale sources run profile compensates steps")}
# A later version is accepted wherever the first is. A writer uses the earliest version that can say what it has to.
FIRST_VERSION = {ASSESSMENT_V2: ASSESSMENT, BUNDLE_V2: BUNDLE, EXPORT_V2: EXPORT, DOCUMENT_V2: DOCUMENT}
TARGET_KEYS_V1 = ("mode", "executor", "account")


def document_format(target: Iterable[str]) -> str:
    return DOCUMENT if set(target) <= set(TARGET_KEYS_V1) else DOCUMENT_V2
