import subprocess
import sys

from approvals.core import chores
from approvals.oversight import health, indexing, retention
from approvals.oversight.erasure import attachments


def _verify_daily() -> None:
    """In a process of its own, so that it takes neither time nor memory from the executors' lanes."""
    if health.verification_is_due():
        command = [sys.executable, "-m", "approvals.site.cli", "verify_log", "--if-due"]
        subprocess.run(command, check=False, stdout=subprocess.DEVNULL)


chores.every(2, indexing.catch_up)
chores.every(600, _verify_daily)
chores.every(3600, retention.erase_expired)
chores.every(600, attachments.remove_unattached)
