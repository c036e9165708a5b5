from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Right

from approvals.identity.models import Authoritative
from audit.models import id_field


class Adoption(Authoritative):
    """The policy with the highest number is in force."""

    number = models.IntegerField(primary_key=True)
    policy = id_field()
    adopted_at = models.DateTimeField()

    class Meta:
        verbose_name = "policy"

    @property
    def subject(self) -> str:
        return "policy"


class Payee(Authoritative):
    class Standing(models.TextChoices):
        KNOWN = "known"
        BLOCKED = "blocked"
        RETIRED = "retired"

    iban = id_field(primary_key=True)  # the key of an account of any kind
    name = models.TextField()
    name_key = id_field(db_index=True)
    standing = models.TextField(choices=Standing)
    changed_at = models.DateTimeField(null=True)  # when it was given to a name that had another account
    blocked_names = ArrayField(models.TextField(), default=list)  # beside its own, while it is blocked

    class Meta:
        indexes = [models.Index(Right("iban", 14), name="payee_uk_iban", condition=models.Q(iban__startswith="GB"))]


class Budget(Authoritative):
    class Period(models.TextChoices):
        DAY = "day"
        WEEK = "week"
        MONTH = "month"
        YEAR = "year"

    id = id_field(primary_key=True)
    holder = id_field()  # an agent's id, or a debited account
    currency = id_field(blank=True)  # empty: every currency that has no budget of its own
    period = models.TextField(choices=Period)
    limit = models.BigIntegerField(null=True)  # in minor units; null: no limit

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["holder", "currency", "period"], name="budget_once"),
            models.CheckConstraint(
                condition=~models.Q(currency="") | models.Q(limit=None), name="budget_limit_has_currency"
            ),
        ]


class NameMismatch(Authoritative):
    """A name that a bank found not to be that of an account's holder."""

    id = id_field(primary_key=True)  # a keyed digest of the name and the account
    proposal = id_field()  # the transfer that it was found on
    sent_at = models.DateTimeField()
