"""How pytest-xdist shares out the tests: a file at a time, slowest first, so that the processes end together."""

from xdist.scheduler import LoadFileScheduling

# Each of these folders shares one running demo, so it goes whole to one process.
_SHARING_A_DEMO = ("tests/browser/", "tests/client/")
_SLOWEST = (
    *_SHARING_A_DEMO,
    "tests/site/test_faults.py",
    "tests/demo/",
    "tests/upgrade/",
    "tests/control/test_interleavings.py",
    "tests/api/test_schemathesis.py",
    "tests/api/test_long_poll.py",
    "tests/notifications/test_worker.py",
    "tests/site/",
    "tests/operations/",
)


def slowest_first(item):
    return next((rank for rank, path in enumerate(_SLOWEST) if item.nodeid.startswith(path)), len(_SLOWEST))


class Scheduling(LoadFileScheduling):
    def _split_scope(self, nodeid):
        return next((folder for folder in _SHARING_A_DEMO if nodeid.startswith(folder)), super()._split_scope(nodeid))
