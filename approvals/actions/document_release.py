"""Sends documents by mail. What is approved is these files, to these recipients, with these words."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from approvals.actions.base import Action
from approvals.actions.fields import Name
from approvals.core import exceptions, validation
from audit.proof.canonical import JSON

MAX_ATTACHMENT_BYTES = 25 * 2**20  # of all attachments together
_ATOM = r"[A-Za-z0-9!#$%&'*+/?^_`{|}~-]+"  # and no "=", with which a mail library would read it as an encoded word
_LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9-]*[A-Za-z0-9])?"
_ADDRESS = re.compile(rf"({_ATOM}(?:\.{_ATOM})*)@((?:{_LABEL}\.)+{_LABEL})")


def _normalise_address(given: str) -> str:
    if len(given) > 254 or not (match := _ADDRESS.fullmatch(given.strip())):
        raise ValueError("Give one plain address in ASCII, such as someone@example.org, with no name around it")
    return f"{match[1]}@{match[2].lower()}"


def _as_list(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


def _not_encoded(subject: str) -> str:
    if "=?" in subject:
        raise ValueError('A mail program would show what follows "=?" as other text. Write it plainly')
    return subject


Address = Annotated[str, AfterValidator(_normalise_address)]


class Parameters(validation.StrictModel):
    to: Annotated[list[Address], BeforeValidator(_as_list), Field(min_length=1, max_length=50)]
    subject: Annotated[Name, AfterValidator(_not_encoded)]
    body: str = Field("", max_length=100_000, pattern=r"^[^\x00]*$")


class DocumentRelease(Action):
    name = "document.release"
    parameters_model = Parameters
    template = "actions/release.html"
    template_parameters = frozenset({"to", "subject", "body"})
    no_allowance_reason = "No condition can read a document, so each release takes a person."

    def normalise(self, parameters: JSON) -> JSON:
        normalised = super().normalise(parameters)
        return normalised | {"to": list(dict.fromkeys(normalised["to"]))}

    def check_attachments(self, attachments: list[JSON]) -> None:
        if not attachments or sum(file["size"] for file in attachments) > MAX_ATTACHMENT_BYTES:
            detail = "A release needs one attachment or more, of 25 MB at most in all."
            raise exceptions.InvalidInput((("attachments",), detail))
        for number, file in enumerate(attachments):
            if "=?" in file["name"]:
                detail = 'A mail program would show a name with "=?" as another.'
                raise exceptions.InvalidInput((("attachments", number), detail))

    def summary(self, parameters: JSON) -> str:
        return f"Send “{parameters['subject']}” to {', '.join(parameters['to'])}"
