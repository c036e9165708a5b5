"""When each token was last used. A process writes that seldom, so that it costs a busy agent nothing."""

from datetime import datetime, timedelta

from django.utils import timezone

from approvals.identity.models import TokenUse

PRECISION = timedelta(minutes=5)

_written_at: dict[str, datetime] = {}


def record(token: str) -> None:
    now = timezone.now()
    if token not in _written_at or now - _written_at[token] >= PRECISION:
        _written_at[token] = now
        TokenUse.objects.bulk_create(
            [TokenUse(token, now)], update_conflicts=True, unique_fields=["token"], update_fields=["used_at"]
        )
