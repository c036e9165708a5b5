"""The OpenAPI description as a page. It needs no script, and nothing from another host."""

import json
import re
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.csp import build_policy
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from ninja import NinjaAPI
from ninja.openapi.docs import DocsBase

from audit.proof.canonical import JSON

_LIMITS = {"minimum": "from", "maximum": "up to", "maxLength": "longest", "maxItems": "at most", "pattern": "matches"}


class Reference(DocsBase):
    def render_page(self, request: HttpRequest, api: NinjaAPI, **_: Any) -> HttpResponse:
        described = api.get_openapi_schema(path_prefix=reverse("api:api-root"))
        calls = [
            _call(method.upper(), path, operation)
            for path, operations in described["paths"].items()
            for method, operation in operations.items()
        ]
        shapes = [
            {"name": name, "fields": [*_fields(shape)], "type": _type(shape)}
            for name, shape in sorted(described["components"]["schemas"].items())
        ]
        page = render_to_string("developers/reference.html", {"calls": calls, "shapes": shapes})
        policy = build_policy(settings.SECURE_CSP)  # no middleware runs here
        return HttpResponse(page, headers={"Content-Security-Policy": policy})


def _call(method: str, path: str, operation: JSON) -> JSON:
    fields = [
        _field(each["name"], each["schema"], each.get("required", False), each["in"])
        for each in operation.get("parameters", [])
    ]
    for body in operation.get("requestBody", {}).get("content", {}).values():
        schema = body["schema"]
        fields += _fields(schema["items"], "[].", "body") if "items" in schema else _fields(schema, "", "body")
    answers = [
        {"status": status, "shape": _shape(content.get("schema", {}))}
        for status, answer in operation["responses"].items()
        for content in answer.get("content", {}).values()
    ]
    about = {"id": operation["operationId"], "description": _prose(operation)}
    return {"method": method, "path": path, "fields": fields, "answers": answers, **about}


def _fields(schema: JSON, prefix: str = "", place: str = "") -> Iterator[JSON]:
    for name, member in schema.get("properties", {}).items():
        yield _field(prefix + name, member, name in schema.get("required", ()), place)
        for variant in _variants(member):
            inner, joint = (variant["items"], "[].") if "items" in variant else (variant, ".")
            yield from _fields(inner, prefix + name + joint, place)


def _field(name: str, schema: JSON, required: bool, place: str) -> JSON:
    limits = [f"{words} {each[key]}" for each in _variants(schema) for key, words in _LIMITS.items() if key in each]
    if schema.get("default") not in (None, []):
        limits.append(f"{json.dumps(schema['default'])} by default")
    notes = [place, _type(schema), "required" if required and place else "", *limits]
    about = {"description": _prose(schema), "shape": _shape(schema)}
    return {"name": name, "notes": [note for note in notes if note], **about}


def _variants(schema: JSON) -> list[JSON]:
    return list(schema.get("anyOf") or schema.get("allOf") or [schema])


def _type(schema: JSON) -> str:
    def named(variant: JSON) -> str:
        if "enum" in variant:
            return " | ".join(map(json.dumps, variant["enum"]))
        if "items" in variant:
            return f"list of {_type(variant['items'])}"
        return _shape(variant) if "$ref" in variant else str(variant.get("format") or variant.get("type", "any"))

    return " | ".join(map(named, _variants(schema)))


def _shape(schema: JSON) -> str:
    """The name of the shared shape that this is made of, if there is one."""
    for variant in _variants(schema):
        if "$ref" in variant:
            return str(variant["$ref"].rpartition("/")[2])
        if isinstance(inner := variant.get("items") or variant.get("additionalProperties"), dict):
            return _shape(inner)
    return ""


def _prose(described: JSON) -> SafeString:
    return mark_safe(re.sub("`(.+?)`", r"<code>\1</code>", escape(described.get("description", ""))))
