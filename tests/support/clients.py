"""An agent and a person, as HTTP clients. They work alike against the console in this process and a running demo."""

import itertools
import json
import uuid

from audit.proof.canonical import from_b64url
from countersign.testing.passkey import DEVICE_BOUND, Passkey

SUPPLIES = {"name": "Example Supplies GmbH", "iban": "DE89370400440532013000"}
STRANGER = {"name": "Example Stranger Ltd", "iban": "GB82WEST12345698765432"}
_invoices = itertools.count(1)


def transfer(amount="1250.00", *, currency="EUR", payee=SUPPLIES, reference=None, **rest):
    reference = f"Invoice {next(_invoices)}" if reference is None else reference
    parameters = {"amount": amount, "currency": currency, "payee": payee, "reference": reference}
    return {"status": "proposal", "action": "payment.transfer", "parameters": parameters, **rest}


def tool_call(arguments=None, tool="deploy", **rest):
    parameters = {"tool": tool, "arguments": {"service": "billing"} if arguments is None else arguments}
    return {"status": "proposal", "action": "tool.call", "parameters": parameters, **rest}


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refused(response, status, code):
    problem = ok(response, status)
    assert response.headers["Content-Type"] == "application/problem+json"
    assert problem["code"] == code, problem
    return problem


def item(proposal):
    return {"proposal": proposal["id"], "fingerprint": proposal["fingerprint"], "assessment": proposal["assessment"]}


class Agent:
    def __init__(self, http, token):
        self.http, self.token = http, token
        http.headers["Authorization"] = f"Bearer {token}"

    def post(self, path, body=None, key=None):
        content = body if isinstance(body, bytes | str) else json.dumps(body)
        return self.http.post(f"/api/v1{path}", content=content, headers={"Idempotency-Key": key or uuid.uuid4().hex})

    def send(self, body, key=None):
        return self.post("/proposals", body, key)

    def propose(self, body=None):
        return ok(self.send(body or transfer()), 201)

    def act(self, proposal, verb, body=None, key=None):
        return self.post(f"/proposals/{proposal['id']}/{verb}", body, key)

    def revise(self, proposal, body):
        return ok(self.act(proposal, "revisions", body), 201)

    def read(self, proposal, **query):
        return ok(self.http.get(f"/api/v1/proposals/{proposal['id']}", params=query))

    def status(self, proposal):
        return self.read(proposal)["status"]

    def outcome(self, proposal, seconds=20):
        return self.read(proposal, wait=seconds, until="final")

    def document(self, proposal):
        return self.http.get(f"/api/v1/proposals/{proposal['id']}/document")

    def upload(self, content, name="invoice.pdf", media_type="application/pdf"):
        return self.http.post("/api/v1/attachments", files={"file": (name, content, media_type)})


class Person:
    def __init__(self, http, passkey=None):
        self.http, self.passkey = http, passkey

    @property
    def id(self):
        return from_b64url(self.passkey.user_handle).decode()

    def get(self, path, **options):
        return self.http.get(path, **options)

    def page(self, path):
        response = self.get(path if isinstance(path, str) else path["review_url"])
        assert response.status_code == 200, response.text
        return response.text

    def _csrf(self):
        if "csrftoken" not in self.http.cookies:
            self.get("/sign-in")
        return {"X-CSRFToken": self.http.cookies["csrftoken"]}

    def post(self, path, body=None):
        headers = {**self._csrf(), "Content-Type": "application/json"}
        return self.http.post(path, content=json.dumps(body), headers=headers)

    def submit(self, path, **fields):
        """Posts a form."""
        return self.http.post(path, data=fields or {"": ""}, headers=self._csrf() | {"HX-Request": "true"})

    def upload(self, path, content, **fields):
        headers = self._csrf() | {"HX-Request": "true"}
        return self.http.post(path, data=fields, files={"file": ("from the bank.xml", content)}, headers=headers)

    def ask(self, action, **fields):
        return self.submit(f"/admin/changes/{action}", **fields)

    def register(self, link, flags=DEVICE_BOUND, **flaws):
        self.passkey = self.passkey or Passkey(str(self.http.base_url).rstrip("/"), flags)
        options = ok(self.post(f"{link}/begin"))["options"]
        return self.post(f"{link}/finish", {"credential": self.passkey.create(options, **flaws)})

    def sign_in(self, **flaws):
        options = ok(self.post("/sign-in/begin"))["options"]
        return self.post("/sign-in/finish", {"credential": self.passkey.get(options, **flaws)})

    def begin(self, decision, *proposals, **rest):
        return self.post("/sign/begin", {"decision": decision, "items": [item(p) for p in proposals], **rest})

    def sign(self, decision, *proposals, comment=None, **flaws):
        """What /sign/finish takes."""
        begun = ok(self.begin(decision, *proposals, comment=comment))
        return {"statement": begun["statement"], "credential": self.passkey.get(begun["options"], **flaws)}

    def finish(self, signed):
        return self.post("/sign/finish", signed)

    def decide(self, decision, *proposals, **options):
        return ok(self.finish(self.sign(decision, *proposals, **options)))

    def approve(self, *proposals):
        return self.decide("approve", *proposals)
