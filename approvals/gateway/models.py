from datetime import datetime
from functools import cached_property

import orjson
from django.contrib.postgres.fields import ArrayField
from django.db import models

from approvals.identity.models import Authoritative
from approvals.policy import tool_check
from approvals.proposals.models import Proposal
from audit.models import id_field
from audit.proof import canonical
from audit.proof.canonical import JSON
from audit.seals import Sealed


def definition_digest(definition: str) -> str:
    return canonical.digest(definition.encode())


class AcceptedTool(Authoritative):
    class Access(models.TextChoices):
        """From the widest to the narrowest."""

        ALLOWED = tool_check.ALLOWED, "Allowed"
        REVIEW = tool_check.REVIEW, "Needs a person"
        HIDDEN = tool_check.HIDDEN, "Hidden"

    id = id_field(primary_key=True)  # the action, a space, and the name
    action = id_field()
    name = models.TextField()
    definition = models.TextField()  # JSON, as administrators read it
    access = models.TextField(choices=Access)

    @cached_property
    def digest(self) -> str:
        return definition_digest(self.definition)

    @cached_property
    def parsed(self) -> JSON:
        parsed: JSON = orjson.loads(self.definition)
        return parsed

    @property
    def is_read_only(self) -> bool:
        return self.parsed.get("annotations", {}).get("readOnlyHint") is True


class Offer(models.Model):
    """The tools that a server listed when a worker last asked. It grants nothing, so it is not sealed."""

    executor = id_field(primary_key=True)
    definitions = models.JSONField(default=dict)  # by name
    digests = models.JSONField(default=dict)  # likewise, so that a call need not read the definitions
    problem = models.TextField(blank=True)  # why it cannot be asked now
    changed_at = models.DateTimeField()


class Call(Sealed):
    """Ties identical calls to one proposal, and says whether anyone waits for it or has had its result."""

    unsealed = ("waiting_until", "waited_until", "deliveries", "delivered_at")

    proposal = models.OneToOneField(Proposal, models.PROTECT, primary_key=True)
    key = id_field()  # a keyed digest of the agent, the action, the tool and the arguments
    number = models.IntegerField()  # among the proposals with this key
    is_read_only = models.BooleanField()
    # The same call's last run before this proposal, and when its result was delivered
    ran_as = id_field(blank=True)
    ran_at = models.DateTimeField(null=True)

    waiting_until = ArrayField(models.DateTimeField())  # the deadline of each caller that is waiting
    waited_until = models.DateTimeField()  # when a caller last came or left
    deliveries = models.IntegerField(default=0)  # the responses that carried its outcome
    delivered_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "number"], name="call_once")]

    @property
    def last_waited_at(self) -> datetime:
        return max([self.waited_until, *self.waiting_until])
