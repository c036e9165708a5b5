"""No failure ends a loop or a task's schedule: whatever was not done is still in the database for the next round."""

import logging
import time
from collections.abc import Callable

from django import db

from audit import alarms, log, stores

logger = logging.getLogger(__name__)


def run_logging_failure(step: Callable[[], object], name: str = "") -> None:
    """Also records the alarms that the step raised."""
    try:
        try:
            step()
        except alarms.Tampered:
            time.sleep(1)
        log.record_alarms()
    except (db.OperationalError, db.InterfaceError) as error:
        logger.warning("The database is not answering: %s", str(error).partition("\n")[0])
        db.connection.close()
        time.sleep(0.5)
    except stores.StoreUnavailable as error:
        logger.warning("%s", error)
        time.sleep(1)
    except Exception:
        logger.exception("%s failed", name or step)
        db.connection.close()
        time.sleep(1)
