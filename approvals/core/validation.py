"""Reads JSON from outside, and words what is wrong with it."""

from typing import Any

import pydantic

from approvals.core.exceptions import FieldError, InvalidInput, RequestError
from audit.proof import strict_json


class StrictModel(pydantic.BaseModel):
    """Input is taken as it is: no unknown keys, and no type turned into another."""

    model_config = pydantic.ConfigDict(extra="forbid", strict=True)


UNKNOWN_KEY = "This key is not known here. Remove it."
_PLAIN_WORDS = {
    "extra_forbidden": UNKNOWN_KEY,
    "missing": "This is required.",
    "model_type": "This must be a JSON object.",
    "dict_type": "This must be a JSON object.",
}


def field_errors(error: pydantic.ValidationError, at: strict_json.Path = ()) -> list[FieldError]:
    return [
        (
            (*at, *found["loc"]),
            _PLAIN_WORDS.get(found["type"]) or found["msg"].removeprefix("Value error, ").rstrip(".") + ".",
        )
        for found in error.errors(include_url=False, include_input=False, include_context=False)
    ]


def validate[Model: pydantic.BaseModel](schema: type[Model], data: Any, at: strict_json.Path = ()) -> Model:
    try:
        return schema.model_validate(data)
    except pydantic.ValidationError as error:
        raise InvalidInput(*field_errors(error, at)) from None


def read_json(raw: bytes) -> Any:
    try:
        return strict_json.loads(raw)
    except strict_json.MalformedJSON as error:
        raise RequestError("malformed", str(error)) from None
    except strict_json.InvalidJSON as error:
        raise InvalidInput((error.path, str(error))) from None
