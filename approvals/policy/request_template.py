"""An action's `request`: what a `rest` executor sends, and how the answer is read. docs/rest.md is the reference."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from approvals.actions import Action, requests
from approvals.core import exceptions
from approvals.policy import response_conditions, yaml_file
from approvals.policy.durations import parse_duration
from audit.proof import strict_json
from audit.proof.canonical import JSON

_METHODS = ("post", "put", "patch", "delete")

Path = Annotated[str, AfterValidator(requests.check_path)]
Condition = Annotated[str, AfterValidator(response_conditions.check_condition)]
TextExpression = Annotated[str, AfterValidator(response_conditions.check_text)]


def _check_duration(given: str) -> str:
    """It is signed as it is written."""
    parse_duration(given)
    return given


class Precondition(BaseModel):
    """What the API has to say just before the request is sent."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    get: Path
    holds: Condition
    detail: TextExpression | None = None


class _Expressions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    succeeded: Condition | None = None
    pending: Condition | None = None
    failed: Condition | None = None
    reference: TextExpression | None = None
    detail: TextExpression | None = None


class LookUp(_Expressions):
    get: Path
    not_received: Condition | None = None
    returned: Condition | None = None
    watch_for: Annotated[str, AfterValidator(_check_duration)] | None = None

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if not (self.succeeded or self.pending or self.failed or self.not_received):
            raise ValueError("Say how its answer is read, with a condition such as succeeded")
        if self.returned and not self.watch_for:
            raise ValueError("Say how long a return can take, such as watch_for: 60d")
        if self.watch_for and not (self.returned or self.failed):
            raise ValueError("watch_for needs a condition to watch for: returned or failed")
        return self


class RequestTemplate(_Expressions):
    post: Path | None = None
    put: Path | None = None
    patch: Path | None = None
    delete: Path | None = None
    json_: Annotated[Any, BeforeValidator(yaml_file.typed)] = Field(None, alias="json")
    form: Annotated[dict[str, Any], BeforeValidator(yaml_file.typed)] | None = None
    only_if: Precondition | None = None
    look_up: LookUp | None = None

    @model_validator(mode="after")
    def _is_one_request(self) -> Self:
        if sum(getattr(self, method) is not None for method in _METHODS) != 1:
            raise ValueError("Give the path under exactly one of post, put, patch and delete")
        if self.json_ is not None and self.form is not None:
            raise ValueError("Give json or form, and not both")
        if not (self.succeeded or (self.look_up and self.look_up.succeeded)):
            raise ValueError("Say when it has succeeded, such as succeeded: response.status == 200")
        return self

    @property
    def _method(self) -> str:
        return next(method for method in _METHODS if getattr(self, method))

    def build(self, builder: requests.Builder) -> JSON:
        """The request as a document holds it."""
        request = self.model_dump(include=set(_Expressions.model_fields), exclude_none=True)
        request |= {"method": self._method.upper(), "path": builder.path(getattr(self, self._method))}
        if self.json_ is not None:
            request["json"] = builder.json(self.json_)
        if self.form is not None:
            request["form"] = builder.form(self.form)
        if self.only_if:
            expressions = self.only_if.model_dump(exclude={"get"}, exclude_none=True)
            request["only_if"] = expressions | {"path": builder.path(self.only_if.get)}
        if self.look_up:
            expressions = self.look_up.model_dump(exclude={"get"}, exclude_none=True)
            request["look_up"] = expressions | {"path": builder.path(self.look_up.get, is_look_up=True)}
        return request

    def errors(self, action: Action, *, has_account: bool) -> Iterator[exceptions.FieldError]:
        """Each placeholder that could never be filled. Left alone, it would silently drop out of the request."""
        schema = action.schema()
        known = {name: each for name, each in schema.get("properties", {}).items() if name not in requests.RESERVED}
        known |= {requests.PROPOSAL: {}, requests.ALL_PARAMETERS: schema}
        if action.moves_money:
            known |= {name: {} for name in requests.AMOUNTS}
        if has_account:
            known[requests.PAYING_ACCOUNT] = {}

        for path, part in _walk((), {self._method: getattr(self, self._method), "json": self.json_, "form": self.form}):
            if isinstance(part, str):
                yield from ((path, message) for message in _template_errors(part, known, schema))
            elif isinstance(part, dict):
                yield from ((path, message) for message in _key_errors(part, known))
        if self.only_if:
            yield from ((("only_if", "get"), each) for each in _template_errors(self.only_if.get, known, schema))
        if self.look_up:
            path = ("look_up", "get")
            known[requests.REFERENCE] = {}
            yield from ((path, message) for message in _template_errors(self.look_up.get, known, schema))
            if requests.REFERENCE in requests.names_in(self.look_up.get) and not self.reference:
                yield path, "This needs a reference, so give the request one, such as reference: response.body.id."


def _walk(path: strict_json.Path, value: Any) -> Iterator[tuple[strict_json.Path, Any]]:
    yield path, value
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _walk((*path, key), member)


def _key_errors(mapping: JSON, known: JSON) -> Iterator[str]:
    for key, value in mapping.items():
        if requests.names_in(key):
            yield "A placeholder can be a value, and not a key."
        elif len(mapping) == 1 and value == "" and key.partition(".")[0] in known:
            yield f'YAML reads {{{key}}} as a mapping. Put it in quotes: "{{{key}}}".'


def _template_errors(template: str, known: JSON, root: JSON) -> Iterator[str]:
    if requests.has_stray_brace(template):
        yield "A brace that is not part of a placeholder is written twice: {{ or }}."
    for name in requests.names_in(template):
        if not _can_hold({"properties": known}, name.split("."), root):
            yield f"There is no {{{name}}} here. There are: {', '.join(sorted(known))}."


def _can_hold(schema: Any, keys: list[str], root: JSON) -> bool:
    """False where the schema lists an object's properties, and the next key is not among them."""
    if not keys or not isinstance(schema, dict):
        return True
    if "$ref" in schema:
        schema = root.get("$defs", {}).get(schema["$ref"].removeprefix("#/$defs/"), {})
    if not isinstance(schema, dict) or "properties" not in schema:
        return True
    return keys[0] in schema["properties"] and _can_hold(schema["properties"][keys[0]], keys[1:], root)
