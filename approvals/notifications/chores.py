import logging
from functools import lru_cache

from approvals.core import chores
from approvals.notifications import config, enqueue, sending, tokens
from approvals.policy.yaml_file import ConfigError

logger = logging.getLogger(__name__)


def notify() -> None:
    try:
        settings = config.load()
    except ConfigError as mistakes:
        _complain_once(str(mistakes))
        return
    if settings:
        enqueue.from_log(settings)
        enqueue.from_clock(settings)
        tokens.enqueue_expiring(settings)
        sending.start_due(settings)


@lru_cache(maxsize=1)
def _complain_once(mistakes: str) -> None:
    logger.error("No one is notified until %s is mended:\n%s", config.path(), mistakes)


chores.every(2, notify)
chores.every(3600, enqueue.delete_old)
