"""Confining the process that runs a notebook, by two features of Linux that need no privileges.

Landlock decides which files it may open. It does not cover sockets, a file's mode or, before Linux
6.12, signals, so seccomp refuses every system call that is not listed here.
"""

import errno
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from tfx_lib._support.files import COURSE, PACKAGE

MAX_FILE_BYTES = 200 * 10**6
_SYSTEM = """
    /lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /etc/ld.so.cache /usr/share/zoneinfo
    /usr/share/fonts /dev/urandom /proc/cpuinfo /proc/meminfo /sys/devices/system/cpu
"""
# Memory, threads, clocks, and files, which Landlock guards. Some exist on x86-64 alone.
_CALLS = """
    brk madvise mbind membarrier mincore mlock mmap mprotect mremap msync munlock munmap
    exit exit_group futex get_mempolicy getcpu getegid geteuid getgid getgroups getpgrp getpid
    getppid getrandom getrlimit getrusage gettid getuid restart_syscall rseq sched_get_priority_max
    sched_get_priority_min sched_getaffinity sched_getparam sched_getscheduler sched_yield
    set_robust_list set_tid_address sysinfo times umask uname
    alarm clock_getres clock_gettime clock_nanosleep getitimer gettimeofday nanosleep pause
    rt_sigaction rt_sigpending rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait setitimer
    sigaltstack time
    access chdir close close_range copy_file_range dup dup2 dup3 faccessat faccessat2 fadvise64
    fchdir fdatasync fstat fstatfs fsync ftruncate getcwd getdents64 lseek lstat mkdir mkdirat
    newfstatat pread64 pwrite64 read readlink readlinkat readv rename renameat renameat2 rmdir
    sendfile stat statfs statx unlink unlinkat write writev
    epoll_create1 epoll_ctl epoll_pwait epoll_wait eventfd2 getsockname pipe pipe2 poll ppoll
    pselect6 recvfrom select
"""
_CLONE_THREAD, _FIONBIO, _FIONCLEX, _FIOCLEX, _PR_SET_NAME = 0x10000, 0x5421, 0x5450, 0x5451, 15


def obstacle() -> str | None:
    """Why this system cannot confine a notebook, as far as that shows without trying."""
    if sys.platform != "linux":
        return "that takes Linux, which on Windows can be WSL 2"
    try:
        import py_landlock
        import pyseccomp  # noqa: F401

        py_landlock.get_abi_version()
    except ImportError as error:
        return f"the package {error.name} is missing, which the extra 'classroom' installs"
    except RuntimeError:
        return "the system's library libseccomp is missing"
    except py_landlock.LandlockError:
        return "this kernel has no Landlock, which takes Linux 5.13 or later with it switched on"
    return None


def readable() -> list[Path]:
    """The Python installation. A clone is on the path too, and may hold an assignment."""
    packages = [path for path in map(Path, sys.path) if any(path.glob("*.dist-info"))]
    libraries = [
        Path(prefix, name) for prefix in (sys.prefix, sys.base_prefix) for name in ("lib", "lib64")
    ]
    paths = [PACKAGE, COURSE, *packages, *libraries, *map(Path, _SYSTEM.split())]
    return [path.resolve() for path in paths if path.exists()]


def confine(folder: Path) -> None:
    """Confine this process to `folder`, for good. It must have one thread, as after a fork."""
    import resource

    from py_landlock import AccessFs, Landlock

    resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE_BYTES, MAX_FILE_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    calls = _allowed_calls()  # first, as it loads a library
    rules = Landlock(strict=False)  # what an older Landlock lacks, the list of calls refuses
    for path in readable():
        rules.add_path_rule(path, access=AccessFs.READ_FILE | AccessFs.READ_DIR * path.is_dir())
    # TensorFlow aborts without this file. A rule holds for a file of /proc only while it is open.
    os.open("/proc/self/cmdline", os.O_RDONLY)
    rules.allow_read_write(folder).add_path_rule(folder, access=AccessFs.REFER)
    rules.add_path_rule("/proc/self/cmdline", access=AccessFs.READ_FILE)
    rules.add_path_rule(os.devnull, access=AccessFs.READ_FILE | AccessFs.WRITE_FILE)
    rules.apply()
    calls.load()


def _allowed_calls() -> Any:
    import fcntl
    import socket

    import pyseccomp
    from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, Arg

    calls = pyseccomp.SyscallFilter(ERRNO(errno.EPERM))
    for name in _CALLS.split():
        with suppress(OSError):  # an older libseccomp may not know it, and then it stays refused
            calls.add_rule(ALLOW, name)
    for name in ("chmod", "fchmod", "fchmodat", "utimensat"):
        calls.add_rule(ERRNO(0), name)  # these seem to succeed, so that a file can be copied
    for name, flags in (("open", 1), ("openat", 2)):
        # Before Linux 6.2, Landlock lets a file that is opened to be read be emptied as well.
        calls.add_rule(ALLOW, name, Arg(flags, MASKED_EQ, os.O_TRUNC, 0))
        for mode in (os.O_WRONLY, os.O_RDWR):
            calls.add_rule(ALLOW, name, Arg(flags, MASKED_EQ, os.O_ACCMODE, mode))
    # Threads, and no processes. The flags of clone3 cannot be seen, so the C library falls back.
    calls.add_rule(ALLOW, "clone", Arg(0, MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
    calls.add_rule(ERRNO(errno.ENOSYS), "clone3")
    # asyncio wakes itself through a pair of sockets, which can be pointed at nothing else.
    calls.add_rule(ALLOW, "socketpair", Arg(1, MASKED_EQ, 0xF, socket.SOCK_STREAM))
    calls.add_rule(ALLOW, "sendto", Arg(4, EQ, 0))
    flags_only = fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL, fcntl.F_DUPFD_CLOEXEC
    for name, argument, values in [
        ("kill", 0, [os.getpid()]),
        ("tgkill", 0, [os.getpid()]),
        ("prlimit64", 2, [0]),  # it may read a limit, and not set one
        ("fcntl", 1, flags_only),  # another command has the kernel send signals
        ("ioctl", 1, [_FIONBIO, _FIONCLEX, _FIOCLEX]),
        ("prctl", 0, [_PR_SET_NAME]),
    ]:
        for value in values:
            calls.add_rule(ALLOW, name, Arg(argument, EQ, value))
    return calls
