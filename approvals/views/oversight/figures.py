"""The oversight page."""

from functools import partial

from django.http import HttpResponse
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from approvals.actions import money
from approvals.oversight import daily_counts, figures, health, indexing
from approvals.views.base import OVERSEERS, ConsoleRequest, get_view
from approvals.views.label_filters import status_words
from approvals.views.oversight import base, charts, forms
from audit.proof import kinds

_DURATIONS = (
    *(_("Under 10 seconds"), _("10 to 60 seconds"), _("1 to 10 minutes"), _("10 to 60 minutes")),
    *(_("1 to 4 hours"), _("4 to 24 hours"), _("Over a day")),
)
_MAX_LISTED = 10


def _rate(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else "\u2013"


@get_view(OVERSEERS)
def show(request: ConsoleRequest) -> HttpResponse:
    given = forms.FiguresForm(request.GET).valid_fields()
    period = given.get("days", "30")
    behind, found, name_of = indexing.update_for_page(), figures.for_last_days(int(period)), request.directory.name_of
    totals, decisions = found.totals, found.decisions
    paid, unknown = totals[daily_counts.PAID], figures.indeterminate()
    if (currency := given.get("currency", "")) not in paid:
        currency = max(paid, key=lambda code: len(found.daily[daily_counts.PAID, code]), default="")
    as_money = partial(money.display, currency=currency)
    by_policy, taken = totals[daily_counts.AUTHORIZED][kinds.POLICY], totals[daily_counts.DECIDED_IN]
    context = {
        "behind": behind,
        "health": health.current(),
        "periods": forms.FiguresForm.PERIODS,
        "period": period,
        "first": found.days[0].isoformat(),
        "proposed": f"{totals[daily_counts.PROPOSED].total():,}",
        "volume": charts.over_time(found.days, found.daily[daily_counts.PROPOSED, ""]),
        "currency": currency,
        "paid": [(code, money.display(total, code)) for code, total in sorted(paid.items())],
        "value": currency and charts.over_time(found.days, found.daily[daily_counts.PAID, currency], as_money),
        "decisions": f"{decisions.total():,}",
        "rejected": _rate(decisions["reject"], decisions.total()),
        "abstained": _rate(decisions["abstain"], decisions.total()),
        "by_policy": f"{by_policy:,}",
        "by_policy_rate": _rate(by_policy, totals[daily_counts.AUTHORIZED].total()),
        "hasty": totals[daily_counts.HASTY].total(),
        "hasty_rate": _rate(totals[daily_counts.HASTY].total(), decisions["approve"]),
        "not_evaluable": totals[daily_counts.NOT_EVALUABLE].total(),
        "claims": totals[daily_counts.CLAIMS].total(),
        "unknown_count": unknown.count(),
        "unknown": unknown[:_MAX_LISTED],
        "durations": taken and charts.bars([(str(label), taken[str(n)], "") for n, label in enumerate(_DURATIONS)]),
        "endings": charts.bars(
            [
                (status_words(each), n, reverse("search", query={"status": each}))
                for each, n in totals[daily_counts.ENDED].most_common()
            ]
        ),
        "rules": charts.bars(
            [(rule, n, "") for rule, n in totals[daily_counts.NOT_EVALUABLE].most_common(_MAX_LISTED)]
        ),
        "claimants": charts.bars(
            [
                (name_of(actor), n, reverse("timeline", query={"show": "authority", "actor": actor}))
                for actor, n in totals[daily_counts.CLAIMS].most_common(_MAX_LISTED)
            ]
        ),
        "reviewers": [
            {
                "id": person,
                "name": name_of(person),
                "decisions": f"{made.total():,}",
                "rejected": _rate(made["reject"], made.total()),
                "abstained": _rate(made["abstain"], made.total()),
                "hasty": f"{totals[daily_counts.HASTY][person]:,}",
            }
            for person, made in sorted(found.by_reviewer.items(), key=lambda each: name_of(each[0]))
        ],
    }
    return base.render_page(request, "oversight/figures.html", context | {"zone": found.zone})
