"""Writes schemas.json from the types in the providers' own SDKs, which they generate from their OpenAPI files.

Run it in a virtual environment of its own, after `pip install stripe modern-treasury increase`.
"""

import collections.abc
import datetime
import json
import types
import typing
from importlib import metadata
from pathlib import Path

import pydantic
import typing_extensions
from increase import types as increase
from modern_treasury import types as modern_treasury
from stripe import _request_options, params

SCALARS = {str: "string", int: "integer", bool: "boolean", type(None): "null"}
SCALARS |= {datetime.date: "string", datetime.datetime: "string"}
UNIMPORTED = {"StripeContext": str, "Mapping": dict}  # names that Stripe's SDK uses and does not import


def schema_of(hint, depth):
    """An object that is nested deeper than `depth` is refused, so a policy cannot use it unchecked."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        return schema_of(arguments[0], depth)
    if origin is typing.Literal:
        return {"enum": list(arguments)}
    if origin in (typing.Union, types.UnionType):
        return {"anyOf": [schema_of(each, depth) for each in arguments]}
    if origin in (list, collections.abc.Iterable):
        return {"type": "array", "items": schema_of(arguments[0], depth)}
    if origin is dict:
        return {"type": "object", "additionalProperties": schema_of(arguments[1], depth)}
    if typing_extensions.is_typeddict(hint) and depth:
        hints = typing.get_type_hints(hint, localns=UNIMPORTED, include_extras=True)
        return {
            "type": "object",
            "additionalProperties": False,
            "required": [name for name, each in hints.items() if typing.get_origin(each) is typing.Required],
            "properties": {name: schema_of(each, depth - 1) for name, each in hints.items()},
        }
    if isinstance(hint, type) and issubclass(hint, pydantic.BaseModel):
        return {"type": "object"}
    return {"type": SCALARS[hint]} if hint in SCALARS else False


def object_of(model, *fields):
    properties = {name: schema_of(model.model_fields[name].annotation, 0) for name in fields}
    return {"type": "object", "additionalProperties": False, "properties": properties}


def stripe_schema(parameters):
    schema = schema_of(parameters, 1)
    for name in _request_options.RequestOptions.__annotations__:  # these are the SDK's, and are not sent
        del schema["properties"][name]
    return schema


SCHEMAS = {
    "stripe": {"create": stripe_schema(params.RefundCreateParams), "list": stripe_schema(params.RefundListParams)},
    "modern-treasury": {
        "create": schema_of(modern_treasury.PaymentOrderCreateParams, 3),
        "list": schema_of(modern_treasury.PaymentOrderListParams, 1),
        "object": object_of(modern_treasury.PaymentOrder, "id", "status", "external_id", "amount"),
    },
    "increase": {
        "create": schema_of(increase.ACHTransferCreateParams, 3),
        "list": schema_of(increase.ACHTransferListParams, 1),
        "object": object_of(increase.ACHTransfer, "id", "status", "idempotency_key", "amount", "settlement"),
    },
}
lines = [f'"{name}": {json.dumps({"sdk": metadata.version(name), **each})}' for name, each in SCHEMAS.items()]
Path(__file__).with_name("schemas.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
