"""The oversight page."""

from functools import partial

from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _

from approvals.actions import money
from approvals.oversight import figures, health, indexing, tallies
from approvals.views.base import OVERSEERS, Request, page
from approvals.views.labels import status_words
from approvals.views.oversight import charts, frame
from audit.proof import kinds

_PERIODS = {"7": _("7 days"), "30": _("30 days"), "90": _("90 days"), "364": _("52 weeks")}
_DURATIONS = (
    *(_("Under 10 seconds"), _("10 to 60 seconds"), _("1 to 10 minutes"), _("10 to 60 minutes")),
    *(_("1 to 4 hours"), _("4 to 24 hours"), _("Over a day")),
)
_MOST_LISTED = 10


def _rate(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else "\u2013"


@page(OVERSEERS)
def show(request: Request) -> HttpResponse:
    period = given if (given := request.GET.get("days", "")) in _PERIODS else "30"
    behind, found, name_of = indexing.freshen(), figures.of_last(int(period)), request.roster.name_of
    totals, decisions, search = found.totals, found.decisions, "/timeline/search?"
    paid, unknown = totals[tallies.PAID], figures.indeterminate()
    if (currency := request.GET.get("currency", "")) not in paid:
        currency = max(paid, key=lambda code: len(found.daily[tallies.PAID, code]), default="")
    as_money = partial(money.display, currency=currency)
    by_policy, taken = totals[tallies.AUTHORIZED][kinds.POLICY], totals[tallies.DECIDED_IN]
    context = {
        "behind": behind,
        "health": health.now(),
        "periods": _PERIODS,
        "period": period,
        "first": found.days[0].isoformat(),
        "proposed": f"{totals[tallies.PROPOSED].total():,}",
        "volume": charts.over_time(found.days, found.daily[tallies.PROPOSED, ""]),
        "currency": currency,
        "paid": [(code, money.display(total, code)) for code, total in sorted(paid.items())],
        "value": currency and charts.over_time(found.days, found.daily[tallies.PAID, currency], as_money),
        "decisions": f"{decisions.total():,}",
        "rejected": _rate(decisions["reject"], decisions.total()),
        "abstained": _rate(decisions["abstain"], decisions.total()),
        "by_policy": f"{by_policy:,}",
        "by_policy_rate": _rate(by_policy, totals[tallies.AUTHORIZED].total()),
        "hasty": totals[tallies.HASTY].total(),
        "hasty_rate": _rate(totals[tallies.HASTY].total(), decisions["approve"]),
        "not_evaluable": totals[tallies.NOT_EVALUABLE].total(),
        "claims": totals[tallies.CLAIMS].total(),
        "unknown_count": unknown.count(),
        "unknown": unknown[:_MOST_LISTED],
        "durations": taken and charts.bars([(str(label), taken[str(n)], "") for n, label in enumerate(_DURATIONS)]),
        "endings": charts.bars(
            [(status_words(each), n, f"{search}status={each}") for each, n in totals[tallies.ENDED].most_common()]
        ),
        "rules": charts.bars([(rule, n, "") for rule, n in totals[tallies.NOT_EVALUABLE].most_common(_MOST_LISTED)]),
        "claimants": charts.bars(
            [
                (name_of(actor), n, f"/timeline?show=authority&actor={actor}")
                for actor, n in totals[tallies.CLAIMS].most_common(_MOST_LISTED)
            ]
        ),
        "reviewers": [
            {
                "id": person,
                "name": name_of(person),
                "decisions": f"{made.total():,}",
                "rejected": _rate(made["reject"], made.total()),
                "abstained": _rate(made["abstain"], made.total()),
                "hasty": f"{totals[tallies.HASTY][person]:,}",
            }
            for person, made in sorted(found.by_reviewer.items(), key=lambda each: name_of(each[0]))
        ],
    }
    return frame.show(request, "oversight/figures.html", context)
