"""Clears what banks and targets wrote about proposals that are being erased. Amounts, days and references stay."""

from collections.abc import Collection

from approvals.execution.models import BankLine, BankStatus, Booking, Contradiction, Dispatch
from audit.content import ERASED
from audit.seals import intact


def erase_text(ids: Collection[str]) -> None:
    BankLine.objects.filter(about__in=ids).update(detail="", why="")
    Contradiction.objects.filter(about__in=ids).update(detail=ERASED, reason="")
    for dispatch in intact(Dispatch.objects.filter(proposal__in=ids).exclude(news="")):
        dispatch.news = ""
        dispatch.save()
    for model in (Booking, BankStatus):
        for row in model.objects.filter(about__in=ids).exclude(detail=""):
            if row.is_intact():
                row.detail = ""
                row.save()
