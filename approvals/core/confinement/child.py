"""The program that confines its own process, and then runs a script in it. It imports nothing of the console's.

Landlock decides which files can be opened, and seccomp which system calls can be made. Neither needs a privilege or a
user namespace, so both work under systemd's hardening and in a container.
"""

import errno
import json
import os
import resource
import sys
from pathlib import Path

CONFINED = b"confined\n"  # the start of standard error, written before the script can write anything

# Enough to compute, and to load libraries. Every other call fails, including those of kernels still to come.
_SYSTEM_CALLS = (
    *("read", "readv", "pread64", "write", "writev", "lseek", "close", "getdents64", "getcwd"),
    *("stat", "lstat", "fstat", "newfstatat", "statx", "access", "faccessat", "readlink", "readlinkat"),
    *("brk", "mmap", "mremap", "munmap", "mprotect", "madvise", "futex", "sched_yield", "sched_getaffinity"),
    *("rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack", "restart_syscall", "exit", "exit_group"),
    *("clock_gettime", "clock_getres", "clock_nanosleep", "gettimeofday", "getrandom", "uname", "sysinfo"),
    *("getpid", "gettid", "getuid", "geteuid", "getgid", "getegid"),
)


def _restrict_files(readable: list[str]) -> None:
    from landlock import FSAccess, Ruleset

    rules = Ruleset()
    for path in readable:
        rules.allow(path, rules=FSAccess.READ_FILE | FSAccess.READ_DIR if Path(path).is_dir() else FSAccess.READ_FILE)
    rules.apply()


def main() -> None:
    rules, script = json.loads(sys.argv[1]), sys.argv[2]
    source = Path(script).read_bytes()
    try:
        import pyseccomp  # before files are restricted, as it runs ldconfig to find libseccomp

        calls = pyseccomp.SyscallFilter(pyseccomp.ERRNO(errno.EACCES))
        for name in _SYSTEM_CALLS:
            calls.add_rule(pyseccomp.ALLOW, name)
        for name, flags in (("open", 1), ("openat", 2)):  # before Linux 6.2, Landlock lets a reader truncate
            calls.add_rule(pyseccomp.ALLOW, name, pyseccomp.Arg(flags, pyseccomp.MASKED_EQ, os.O_TRUNC, 0))
        _restrict_files(rules["readable"])
        for limit, most in rules["limits"]:
            resource.setrlimit(limit, (most, most))
        calls.load()
    except Exception as error:
        sys.exit(f"Confining a process needs Landlock (Linux 5.13 or newer) and libseccomp. {error}")
    os.write(sys.stderr.fileno(), CONFINED)
    exec(compile(source, script, "exec"), {"__name__": "__main__"})


if __name__ == "__main__":
    main()
