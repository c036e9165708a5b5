"""Gets evidence as its users do, and forges it as only the holder of the log's key could."""

import hashlib
import json
from base64 import b64encode

from django.conf import settings

from approvals import verifier
from audit import bundle, export, keys
from audit.proof import attestations, bundles, canonical, formats, merkle, reports
from audit.proof.notes import Checkpoint
from tests.support.clients import ok


def key():
    return keys.log_signer().verifier_key


def agents_copy(agent, proposal, **query):
    return ok(agent.http.get(f"/api/v1/proposals/{proposal['id']}/evidence", params=query))


def findings(evidence):
    return "\n".join(reports.of_bundle(verifier.verify_bundle(evidence, key())).lines())


def proven(proposal):
    """What the full bundle shows, once the whole log has been verified as well."""
    verifier.verify_export(export.lines(), key())
    return findings(bundle.build(proposal["id"]))


def attested(evidence):
    return evidence | {"attestation": attestations.sign(keys.log_signer(), formats.BUNDLE, bundles.digest_of(evidence))}


def attested_lines(lines):
    digest = "sha256:" + hashlib.sha256(b"".join(lines)).hexdigest()
    return [*lines, json.dumps({"attestation": attestations.sign(keys.log_signer(), formats.EXPORT, digest)}).encode()]


class Forgery:
    """A bundle to alter at will. `signed` gives it a new log, checkpoint and attestation that are all sound."""

    def __init__(self, proposal):
        self.bundle = bundle.build(proposal["id"])
        self.entries = [json.loads(item["entry"]) for item in self.bundle["entries"]]
        self.contents = self.bundle["contents"]

    def find(self, kind, number=-1):
        return [entry for entry in self.entries if entry["kind"] == kind][number]

    def read(self, digest):
        return json.loads(self.contents[digest])

    def body(self, kind, number=-1):
        return self.read(self.find(kind, number)["body"])

    def store(self, value):
        raw = canonical.dumps(value)
        self.contents[canonical.digest(raw)] = raw.decode()
        return canonical.digest(raw)

    def replace(self, digest, **changes):
        return self.store(json.loads(self.contents.pop(digest)) | changes)

    def edit(self, kind, number=-1, **changes):
        entry = self.find(kind, number)
        entry["body"] = self.replace(entry["body"], **changes)

    def remove(self, kind, number=-1):
        self.entries.remove(entry := self.find(kind, number))
        del self.contents[entry["body"]]

    def insert(self, before, kind, subject, actor="console", **details):
        body = self.store({"format": formats.BODY, "salt": canonical.salt(), **details})
        entry = self.find(before) | {"kind": kind, "actor": actor, "subject": subject, "body": body}
        self.entries.insert(self.entries.index(self.find(before)), entry)

    def leave_out(self, digest, how):
        del self.contents[digest]
        self.bundle[how].append(digest)

    def signed(self):
        raws = [canonical.dumps(entry) for entry in self.entries]

        def root(start, end):
            tree = merkle.Frontier()
            for raw in raws[start:end]:
                tree.append(merkle.leaf_hash(raw))
            return tree.root()

        entries = [
            {
                "index": index,
                "entry": raw.decode(),
                "proof": [b64encode(root(*span)).decode() for span in merkle.inclusion_spans(index, len(raws))],
            }
            for index, raw in enumerate(raws)
        ]
        note = keys.log_signer().sign(str(Checkpoint(settings.LOG_ORIGIN, len(raws), root(0, len(raws)))))
        return attested(self.bundle | {"entries": entries, "checkpoint": note})
