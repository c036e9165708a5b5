from datetime import UTC, datetime

from django.contrib.postgres.fields import ArrayField
from django.db import models

from audit.models import id_field
from audit.proof import quorum
from audit.seals import Sealed

REVIEWER = quorum.REVIEWER
COMPLIANCE = "compliance"
ADMINISTRATOR = "administrator"
TREASURER = "treasurer"  # takes SEPA files to the bank, and brings its reports back
FINANCE = f"{REVIEWER}:finance"  # the group that, with treasurers, can propose payees and read budgets
ROLES = (REVIEWER, COMPLIANCE, ADMINISTRATOR, TREASURER)


class Authoritative(Sealed):
    """A row that grants or limits authority. It may be written only inside an `AuthorityTransaction`."""

    class Meta:
        abstract = True


class Person(Authoritative):
    id = id_field(primary_key=True)
    name = models.TextField()
    email = models.TextField(blank=True)


class Revocable(Authoritative):
    """Something that a person holds until it is revoked. The row stays, as history."""

    person = models.ForeignKey(Person, models.PROTECT)
    added_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @property
    def subject(self) -> str:
        return self.person_id


class Grant(Revocable):
    id = id_field(primary_key=True)
    role = models.TextField()
    ends_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "role"
        constraints = [
            models.UniqueConstraint(
                fields=["person", "role"], condition=models.Q(revoked_at=None), name="role_held_once"
            )
        ]


class StandIn(Revocable):
    """`person` may sign for these groups of someone who is away."""

    id = id_field(primary_key=True)
    absent = models.ForeignKey(Person, models.PROTECT, related_name="+")
    roles = ArrayField(models.TextField())
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()


class Passkey(Revocable):
    id = id_field(primary_key=True)  # the credential id, in base64url
    public_key = models.TextField()  # COSE, in base64url
    device_bound = models.BooleanField()


class PasskeyState(models.Model):
    """What the authenticator last said of itself. Apart from Passkey, as it changes with every use."""

    passkey = models.OneToOneField(Passkey, models.PROTECT, primary_key=True, related_name="state")
    counter = models.BigIntegerField()
    backup_eligible = models.BooleanField()
    backed_up = models.BooleanField()
    used_at = models.DateTimeField()


class Invitation(Authoritative):
    id = id_field(primary_key=True)  # the digest of the secret in the link
    person = models.ForeignKey(Person, models.PROTECT)
    invited_by = id_field()
    founding = models.BooleanField()  # made by the operator, so its passkey needs no one's confirmation
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)

    @property
    def subject(self) -> str:
        return self.person_id


class Challenge(Sealed):
    """Something that the console has asked an authenticator to sign. Using it deletes it."""

    id = id_field(primary_key=True)
    holder = id_field()
    attachment = models.TextField(blank=True)
    issued_at = models.DateTimeField(db_index=True)


class Agent(Authoritative):
    id = id_field(primary_key=True)
    name = models.TextField(unique=True)
    owner = models.ForeignKey(Person, models.PROTECT)
    actions = ArrayField(models.TextField())
    most_a_minute = models.IntegerField(null=True)
    most_open = models.IntegerField(null=True)
    upload_mb_a_day = models.IntegerField(null=True)
    retired_at = models.DateTimeField(null=True)


class Token(Authoritative):
    id = id_field(primary_key=True)
    agent = models.ForeignKey(Agent, models.PROTECT)
    digest = id_field(unique=True)
    label = models.TextField(blank=True, default="")
    issued_by = id_field()  # who was shown it, and so could propose with it
    added_at = models.DateTimeField()
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    @property
    def subject(self) -> str:
        return self.agent_id

    @property
    def ends_at(self) -> datetime:
        return min(filter(None, (self.expires_at, self.revoked_at)), default=datetime.max.replace(tzinfo=UTC))

    def is_live(self, now: datetime) -> bool:
        return not self.revoked_at and (not self.expires_at or now < self.expires_at)


class TokenUse(models.Model):
    """About when a token was last used. Apart from Token, as that is sealed and rarely changes."""

    token = id_field(primary_key=True)
    used_at = models.DateTimeField()


class Freeze(Authoritative):
    """While it is not lifted, nothing of its agent's, or of anyone's, is sent or claimed."""

    sealed_at_default = ("after_restore",)

    id = id_field(primary_key=True)
    agent = id_field(blank=True)  # empty: everything
    reason = models.TextField()
    after_restore = models.BooleanField(default=False)
    frozen_by = id_field()
    frozen_at = models.DateTimeField()
    lifted_at = models.DateTimeField(null=True)


class AuthorityVersion(models.Model):
    """One row. See `authority`."""

    id = models.IntegerField(primary_key=True)
    value = id_field()
    generation = models.BigIntegerField()
    seal = models.TextField()


class TimeZoneSetting(Authoritative):
    """One row, or none while the company's time zone is UTC."""

    id = models.IntegerField(primary_key=True)
    name = models.TextField()

    class Meta:
        verbose_name = "time zone"
