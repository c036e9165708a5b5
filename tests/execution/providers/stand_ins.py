"""Stand-ins for three providers. They refuse what the schemas from the providers' SDKs refuse, and know no more."""

import json
import re
from pathlib import Path
from urllib.parse import parse_qsl

from jsonschema import Draft202012Validator as Validator

SCHEMAS = json.loads(Path(__file__).with_name("schemas.json").read_text())


class StandIn:
    authorization = "Bearer stand-in-0123456789"

    def __init__(self):
        self.schemas, self.created = SCHEMAS[self.name], {}  # by idempotency key
        self.loses = None  # the next "request", or the next "reply"

    def __call__(self, request):
        if request.headers.get("Authorization") != self.authorization:
            return 401, {}
        if request.path != self.path:
            return 404, {}
        is_list = request.method == "GET"
        given = self.read_fields(request.query) if is_list else self.read_body(request)
        for error in Validator(self.schemas["list" if is_list else "create"]).iter_errors(given):
            return 400, {"error": {"message": error.message}}
        if is_list:
            return 200, self.page([self.checked(each) for each in self.created.values() if self.matches(each, given)])
        loses, self.loses, key = self.loses, None, request.headers["Idempotency-Key"]
        if loses != "request":
            self.created.setdefault(key, {"id": f"object_{len(self.created)}", **self.create(given, key)})
        return None if loses else (200, self.checked(self.created[key]))

    def read_body(self, request):
        assert request.headers["Content-Type"] == "application/json"
        return json.loads(request.body)

    def read_fields(self, pairs):
        """A form or a query has only text, so the schema's numbers are read from it."""
        fields = {}
        for name, value in pairs.items():
            if nested := re.fullmatch(r"(\w+)\[(\w+)\]", name):
                fields.setdefault(nested[1], {})[nested[2]] = value
            else:
                fields[name] = int(value) if name in ("amount", "limit", "per_page") else value
        return fields

    def checked(self, created):
        Validator(self.schemas.get("object", True)).validate(created)
        return created

    def matches(self, created, filters):
        return all(created[name] == value for name, value in filters.items() if name != "limit")


class Stripe(StandIn):
    name, path, policy = "stripe", "/v1/refunds", "stripe-refunds.yaml"
    charge = 200, {"object": "charge", "currency": "usd"}

    def __call__(self, request):
        return self.charge if request.path.startswith("/v1/charges/") else super().__call__(request)

    def read_body(self, request):
        assert request.headers["Content-Type"] == "application/x-www-form-urlencoded"
        return self.read_fields(dict(parse_qsl(request.body.decode())))

    def create(self, given, key):
        return given | {"status": "pending", "currency": "usd"}

    def page(self, found):
        by_hand = {"id": "re_by_hand", "status": "succeeded", "currency": "usd", "metadata": {}}
        return {"object": "list", "data": [by_hand, *found], "has_more": False}


class ModernTreasury(StandIn):
    name, path, policy = "modern-treasury", "/api/payment_orders", "modern-treasury-payment-orders.yaml"
    authorization = "Basic b3JnYW5pemF0aW9uOnN0YW5kLWlu"

    def create(self, given, key):
        return {"status": "approved", "amount": given["amount"], "external_id": given.get("external_id")}

    def page(self, found):
        return found


class Increase(StandIn):
    name, path, policy = "increase", "/ach_transfers", "increase-ach-transfers.yaml"

    def create(self, given, key):
        return {"status": "pending_submission", "amount": given["amount"], "idempotency_key": key, "settlement": None}

    def page(self, found):
        return {"data": found, "next_cursor": None}
