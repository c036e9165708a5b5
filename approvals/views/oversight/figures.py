"""The oversight page."""

from functools import partial
from typing import NamedTuple

from django.http import HttpResponse
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from approvals.actions import money
from approvals.oversight import daily_counts, figures, health, indexing
from approvals.views.base import OVERSEERS, ConsoleRequest, get_view
from approvals.views.label_filters import status_words
from approvals.views.oversight import base, charts, forms
from audit.proof import kinds
from audit.proof.canonical import JSON

_DURATIONS = (
    *(_("Under 10 seconds"), _("10 to 60 seconds"), _("1 to 10 minutes"), _("10 to 60 minutes")),
    *(_("1 to 4 hours"), _("4 to 24 hours"), _("Over a day")),
)
_MAX_LISTED = 10


def _rate(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else "\u2013"


class _Counted(NamedTuple):
    number: int
    link: str  # to exactly those proposals


@get_view(OVERSEERS)
def show(request: ConsoleRequest) -> HttpResponse:
    given = forms.FiguresForm(request.GET).valid_fields()
    period = given.get("days", "30")
    behind, found, name_of = indexing.update_for_page(), figures.for_last_days(int(period)), request.directory.name_of
    totals, days = found.totals, {"first": found.days[0].isoformat(), "last": found.days[-1].isoformat()}

    def counted(name: str, key: str = "") -> _Counted:
        return _Counted(totals[name][key], reverse("search", query={"counted": daily_counts.label(name, key), **days}))

    def claims_link(**filters: str) -> str:
        return reverse("timeline", query={"show": "authority", "zone": found.zone.key, **days, **filters})

    def decisions(person: str = "") -> JSON:
        reviewed = counted(daily_counts.REVIEWED, person)
        parts = {choice: counted(daily_counts.SIGNED, f"{choice} {person}".strip()) for choice in ("reject", "abstain")}
        rates = {f"{choice}_rate": _rate(each.number, reviewed.number) for choice, each in parts.items()}
        return {"reviewed": reviewed, "hasty": counted(daily_counts.HASTY, person), **parts, **rates}

    paid, unknown = totals[daily_counts.PAID], figures.indeterminate()
    if (currency := given.get("currency", "")) not in paid:
        currency = max(paid, key=lambda code: len(found.daily[daily_counts.PAID, code]), default="")
    as_money = partial(money.display, currency=currency)
    by_policy, everyone = counted(daily_counts.AUTHORIZED, kinds.POLICY), decisions()
    rules = [rule for rule, _count in totals[daily_counts.NOT_EVALUABLE].most_common() if rule]
    durations = [(str(label), *counted(daily_counts.DECIDED_IN, str(n))) for n, label in enumerate(_DURATIONS)]
    endings = [status for status, _count in totals[daily_counts.ENDED].most_common()]
    claimants = totals[daily_counts.CLAIMS].most_common(_MAX_LISTED)
    context = {
        "behind": behind,
        "zone": found.zone,
        "health": health.current(),
        "periods": forms.FiguresForm.PERIODS,
        "period": period,
        "proposed": counted(daily_counts.PROPOSED),
        "volume": charts.over_time(found.days, found.daily[daily_counts.PROPOSED, ""]),
        "currency": currency,
        "paid": [(code, money.display(total, code)) for code, total in sorted(paid.items())],
        "paid_link": reverse("search", query={"by": "paid", "currency": currency, **days}),
        "value": currency and charts.over_time(found.days, found.daily[daily_counts.PAID, currency], as_money),
        "everyone": everyone,
        "by_policy": by_policy,
        "by_policy_rate": _rate(by_policy.number, totals[daily_counts.AUTHORIZED][""]),
        "hasty_rate": _rate(everyone["hasty"].number, totals[daily_counts.SIGNED]["approve"]),
        "not_evaluable": counted(daily_counts.NOT_EVALUABLE),
        "claims": _Counted(totals[daily_counts.CLAIMS].total(), claims_link()),
        "unknown_count": unknown.count(),
        "unknown": unknown[:_MAX_LISTED],
        "durations": totals[daily_counts.DECIDED_IN] and charts.bars(durations),
        "endings": charts.bars([(status_words(each), *counted(daily_counts.ENDED, each)) for each in endings]),
        "rules": charts.bars([(rule, *counted(daily_counts.NOT_EVALUABLE, rule)) for rule in rules[:_MAX_LISTED]]),
        "claimants": charts.bars([(name_of(actor), count, claims_link(actor=actor)) for actor, count in claimants]),
        "reviewers": [{"name": name_of(each), **decisions(each)} for each in sorted(found.reviewers, key=name_of)],
    }
    return base.render_page(request, "oversight/figures.html", context)
