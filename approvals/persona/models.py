from django.contrib.postgres.fields import ArrayField
from django.db import models

from approvals.identity.models import Authoritative
from audit.models import id_field
from audit.seals import Sealed


class Run(Sealed):
    """Its steps are entries of the log, each of which names the one before."""

    sealed_at_default = ("steps", "cost", "proposals", "profiles")

    id = id_field(primary_key=True)
    agent = id_field()
    name = models.TextField()
    steps = models.IntegerField(default=0)
    cost = models.BigIntegerField(default=0)  # in millionths
    proposals = models.IntegerField(default=0)
    head = id_field(blank=True)  # the digest of its newest step
    profile = id_field(blank=True)  # of its newest step
    profiles = ArrayField(id_field(), default=list)  # of all its steps; "" stands for a missing one
    began_at = models.DateTimeField()
    active_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["agent", "began_at"], name="run_of_agent")]


class StepKey(models.Model):
    key = id_field(primary_key=True)
    request = id_field()


class Profile(models.Model):
    """A model with a prompt and a set of tools."""

    id = id_field(primary_key=True)
    agent = id_field(db_index=True)
    model = models.TextField()
    prompt = id_field(blank=True)  # digests
    tools = id_field(blank=True)
    first_seen_at = models.DateTimeField()


class LastApproved(models.Model):
    agent = id_field(primary_key=True)
    profile = id_field(blank=True)


class Qualification(Authoritative):
    """People have judged this profile fit for authorization by policy."""

    profile = id_field(primary_key=True)
    agent = id_field()
    basis = models.TextField()


class RegisterEntry(Authoritative):
    agent = id_field(primary_key=True)
    evaluated_for = models.TextField()
    autonomy = models.TextField()  # why it has as much as it has
    never = models.TextField()
    review_by = models.DateField()


class Stop(Authoritative):
    """One limit on an agent's work."""

    class Measure(models.TextChoices):
        STEPS = "steps"
        COST = "cost"
        PROPOSALS = "proposals"
        SECONDS = "seconds"

    class Span(models.TextChoices):
        RUN = "run", "in a run"
        DAY = "day", "in 24 hours"

    id = id_field(primary_key=True)
    agent = id_field()
    measure = models.TextField(choices=Measure)
    span = models.TextField(choices=Span)
    limit = models.BigIntegerField()  # a cost in millionths
