import django.contrib.postgres.fields
from django.db import migrations, models

from audit.models import IdField


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Total",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "key", "currency", "bucket", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("key", IdField()),
                ("currency", IdField()),
                ("bucket", models.DateTimeField()),
                ("amount", models.DecimalField(decimal_places=0, max_digits=30)),
            ],
        ),
        migrations.CreateModel(
            name="Proposal",
            fields=[
                ("seal", models.TextField(editable=False)),
                ("id", IdField(primary_key=True, serialize=False)),
                ("proposer", IdField()),
                ("owner", IdField()),
                ("status", IdField()),
                ("revision", models.IntegerField()),
                ("fingerprint", IdField()),
                ("assessment", IdField(blank=True)),
                (
                    "wanted",
                    django.contrib.postgres.fields.ArrayField(base_field=IdField(), size=None),
                ),
                (
                    "barred",
                    django.contrib.postgres.fields.ArrayField(base_field=IdField(), default=list, size=None),
                ),
                ("action", IdField(blank=True)),
                ("mode", IdField(blank=True)),
                ("executor", IdField(blank=True)),
                ("account", IdField(blank=True)),
                ("summary", models.TextField()),
                ("amount", models.BigIntegerField(null=True)),
                ("currency", IdField(blank=True)),
                ("iban", IdField(blank=True)),
                ("twin_key", IdField(blank=True)),
                ("compensates", IdField(blank=True)),
                ("due_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField(null=True)),
                ("run", IdField(blank=True)),
                ("profile", IdField(blank=True)),
                ("allowance", IdField(blank=True)),
                ("sampled", models.BooleanField(default=False)),
                ("submitted_at", models.DateTimeField()),
                ("revised_at", models.DateTimeField()),
                ("changed_at", models.DateTimeField()),
                ("funded_at", models.DateTimeField(null=True)),
                ("sent_at", models.DateTimeField(null=True)),
                ("cause", models.TextField(blank=True)),
                ("self_reported", models.BooleanField(default=False)),
                ("reference", models.TextField(blank=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("status__in", ["authorized"])),
                        fields=["executor", "due_at"],
                        name="proposal_to_send",
                    ),
                    models.Index(
                        condition=models.Q(("status__in", ["unfunded"])), fields=["changed_at"], name="proposal_to_fund"
                    ),
                    models.Index(
                        condition=models.Q(("status__in", ["authorized", "changes_requested", "proposal", "unfunded"])),
                        fields=["expires_at", "id"],
                        name="proposal_to_expire",
                    ),
                    models.Index(
                        condition=models.Q(
                            (
                                "status__in",
                                [
                                    "authorized",
                                    "changes_requested",
                                    "executing",
                                    "indeterminate",
                                    "proposal",
                                    "unfunded",
                                ],
                            )
                        ),
                        fields=["changed_at", "id"],
                        name="proposal_open",
                    ),
                    models.Index(
                        condition=models.Q(
                            (
                                "status__in",
                                ["denied", "expired", "failed", "information", "rejected", "succeeded", "withdrawn"],
                            ),
                            _negated=True,
                        ),
                        fields=["twin_key", "revised_at"],
                        name="proposal_open_twin",
                    ),
                    models.Index(
                        condition=models.Q(("status", "succeeded"), ("self_reported", True), _connector="OR"),
                        fields=["twin_key", "revised_at"],
                        name="proposal_paid_twin",
                    ),
                    models.Index(
                        condition=models.Q(("compensates", ""), _negated=True),
                        fields=["compensates"],
                        name="proposal_undoing",
                    ),
                    models.Index(
                        condition=models.Q(("run", ""), _negated=True), fields=["run"], name="proposal_of_run"
                    ),
                    models.Index(
                        condition=models.Q(
                            (
                                "status__in",
                                ["denied", "expired", "failed", "information", "rejected", "succeeded", "withdrawn"],
                            )
                        ),
                        fields=["changed_at", "id"],
                        name="proposal_closed",
                    ),
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            (
                                "status__in",
                                [
                                    "information",
                                    "proposal",
                                    "changes_requested",
                                    "unfunded",
                                    "authorized",
                                    "executing",
                                    "indeterminate",
                                    "succeeded",
                                    "failed",
                                    "denied",
                                    "rejected",
                                    "expired",
                                    "withdrawn",
                                ],
                            )
                        ),
                        name="proposal_known_status",
                    ),
                    models.CheckConstraint(condition=models.Q(("amount__gt", 0)), name="proposal_positive_amount"),
                    models.CheckConstraint(
                        condition=models.Q(("proposer", "drill"), ("status", "authorized"), _negated=True),
                        name="drill_never_authorized",
                    ),
                ],
            },
        ),
    ]
