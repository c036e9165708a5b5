import logging
from functools import lru_cache

from approvals import chores
from approvals.notifications import config, noting, sending, tokens
from approvals.policy.yamlfile import Mistakes

logger = logging.getLogger(__name__)


def notify() -> None:
    try:
        settings = config.load()
    except Mistakes as mistakes:
        _complain_once(str(mistakes))
        return
    if settings:
        noting.read_log(settings)
        noting.read_clock(settings)
        tokens.note_expiring(settings)
        sending.start_due(settings)


@lru_cache(maxsize=1)
def _complain_once(mistakes: str) -> None:
    logger.error("No one is notified until %s is mended:\n%s", config.path(), mistakes)


chores.every(2, notify)
chores.every(3600, noting.forget_old)
