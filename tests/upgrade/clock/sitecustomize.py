"""With this folder on PYTHONPATH, every Python process runs TEST_CLOCK_OFFSET seconds away from the real time."""

import os
import sys
import time

sys.modules["pytest"] = None  # time_machine would import it, which doubles the time that a command takes to start
import time_machine  # noqa: E402

del sys.modules["pytest"]
time_machine.travel(time.time() + float(os.environ["TEST_CLOCK_OFFSET"])).start()
time.time()  # the moved clock starts to tick when it is first read
