"""Kinds of entry about oversight."""

from audit.proof.kinds import define

ERASED = define("record.erased", "{actor} had content about {subject} erased", "ground digests")
HELD = define("record.held", "{actor} put {subject} under legal hold: {reason}", "hold reason")
RELEASED = define("record.released", "{actor} lifted a legal hold on {subject}", "hold")
RETENTION_SET = define("record.retention_set", "{actor} set retention: {summary}", "summary days")
EXPORTED = define("record.exported", "{actor} exported {what}", "what filters")
VERIFIED = define("record.verified", "{actor} verified all {size} entries of the log", "size")
READER_ADDED = define("reader.added", "{actor} gave {name} a read-only token", "reader name scope")
READER_REVOKED = define("reader.revoked", "{actor} revoked the read-only token of {name}", "reader name")
