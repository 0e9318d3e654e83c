"""Puts this Python process in the sandbox that a kernel gets. It needs no compiler, which most services lack.

The rules are those of native/sandbox: Landlock for files, seccomp for system calls, and limits on resources.
"""

import ctypes
import errno
import mmap
import os
import platform
import resource
import struct
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mkb.system.sandbox import Guard

_ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}  # A column below, and seccomp's name.
_NUMBERS = {
    "close": (3, 57),
    "madvise": (28, 233),
    "mmap": (9, 222),
    "openat": (257, 56),
    "seccomp": (317, 277),
    "tgkill": (234, 131),
}
_ALLOWED = {
    "brk": (12, 214),
    "clock_gettime": (228, 113),
    "clock_nanosleep": (230, 115),
    "exit_group": (231, 94),
    "fstat": (5, 80),
    "futex": (202, 98),
    "getcwd": (79, 17),
    "getdents64": (217, 61),
    "getpid": (39, 172),
    "getrandom": (318, 278),
    "gettid": (186, 178),
    "lseek": (8, 62),
    "lstat": (6, None),
    "mprotect": (10, 226),
    "mremap": (25, 216),
    "munmap": (11, 215),
    "newfstatat": (262, 79),
    "pread64": (17, 67),
    "read": (0, 63),
    "restart_syscall": (219, 128),
    "rt_sigaction": (13, 134),
    "rt_sigprocmask": (14, 135),
    "rt_sigreturn": (15, 139),
    "sched_getaffinity": (204, 123),
    "sched_yield": (24, 124),
    "stat": (4, None),
    "sysinfo": (99, 179),
    "uname": (63, 160),
    "write": (1, 64),
}
_LOAD, _AND, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06
_ALLOW, _REFUSE, _KILL = 0x7FFF0000, 0x50000 | errno.EPERM, 0x80000000
_ALL_BITS = 0xFFFFFFFF
_MAP_GROWSDOWN = 0x100
_PR_SET_NO_NEW_PRIVS = 38

_libc = ctypes.CDLL(None)


def seal(readable: Iterable[str | Path], memory_bytes: int) -> Guard:
    """Leaves this process only computing, its open descriptors, and reading `readable`. Returns the guards that hold.

    The process must have one thread. It can take `memory_bytes` more than it has, and can never close standard input.
    """
    with suppress(OSError):  # If a container runs out of memory, Linux then ends this process and not the service.
        Path("/proc/self/oom_score_adj").write_text("1000")
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    limits = {resource.RLIMIT_AS: in_use + memory_bytes, resource.RLIMIT_FSIZE: 0, resource.RLIMIT_CORE: 0}
    for kind, most in limits.items():
        with suppress(ValueError):  # The limit is lower already.
            resource.setrlimit(kind, (most, most))
    _libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    return _restrict_files(readable) | _restrict_calls()


def _system_call(*arguments: int | bytes | None) -> int:
    return int(_libc.syscall(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)))


def _restrict_files(readable: Iterable[str | Path]) -> Guard:
    create_ruleset, add_rule, restrict_self = 444, 445, 446
    read_file, read_folder, ask_version, path_beneath = 1 << 2, 1 << 3, 1, 1
    version = _system_call(create_ruleset, None, 0, ask_version)
    known_rights = (1 << 12 + min(version, 3)) - 1
    if version < 1 or (ruleset := _system_call(create_ruleset, struct.pack("=Q", known_rights), 8, 0)) < 0:
        return Guard(0)
    for path in map(Path, readable):
        with suppress(OSError):  # Not every system has every folder.
            file = os.open(path, os.O_PATH)
            rule = struct.pack("=Qi", read_file | read_folder * path.is_dir(), file)
            _system_call(add_rule, ruleset, path_beneath, rule, 0)
            os.close(file)
    restricted = _system_call(restrict_self, ruleset, 0) == 0
    os.close(ruleset)
    return Guard.LANDLOCK if restricted else Guard(0)


def _restrict_calls() -> Guard:
    if platform.machine() not in _ARCHITECTURES:
        return Guard(0)
    column, architecture = _ARCHITECTURES[platform.machine()]
    number = {name: numbers[column] for name, numbers in _NUMBERS.items()}
    shared = mmap.MAP_SHARED | mmap.MAP_ANONYMOUS
    program = b"".join(
        [
            # A 64-bit process can also make 32-bit calls, whose numbers mean other things.
            _step(_LOAD, 4) + _step(_JUMP_IF_EQUAL, architecture, if_equal=1) + _step(_RETURN, _KILL),
            _decide_if(_REFUSE, number["close"], 0, 0),
            # The limit on memory would not hold these mappings.
            *(_decide_if(_REFUSE, number["mmap"], 3, flags, mask=flags) for flags in (shared, _MAP_GROWSDOWN)),
            _decide_if(_ALLOW, number["openat"], 2, os.O_RDONLY, mask=os.O_ACCMODE | os.O_CREAT | os.O_TRUNC),
            _decide_if(_ALLOW, number["tgkill"], 0, os.getpid()),  # For abort().
            *(_decide_if(_ALLOW, number["madvise"], 2, advice) for advice in (mmap.MADV_DONTNEED, mmap.MADV_HUGEPAGE)),
            _step(_LOAD, 0),
            *(
                _step(_JUMP_IF_EQUAL, call, otherwise=1) + _step(_RETURN, _ALLOW)
                for call in (number["close"], number["mmap"], *(numbers[column] for numbers in _ALLOWED.values()))
                if call is not None
            ),
            _step(_RETURN, _REFUSE),
        ]
    )
    steps, set_filter, on_all_threads = ctypes.create_string_buffer(program), 1, 1
    described = struct.pack("HP", len(program) // 8, ctypes.addressof(steps))
    return Guard(0) if _system_call(number["seccomp"], set_filter, on_all_threads, described) else Guard.SECCOMP


def _decide_if(action: int, call: int, argument: int, value: int, mask: int = _ALL_BITS) -> bytes:
    """Returns the steps that decide a call when the masked low half of one argument has a given value."""
    is_call = _step(_LOAD, 0) + _step(_JUMP_IF_EQUAL, call, otherwise=4)
    has_value = _step(_LOAD, 16 + 8 * argument) + _step(_AND, mask) + _step(_JUMP_IF_EQUAL, value, otherwise=1)
    return is_call + has_value + _step(_RETURN, action)


def _step(code: int, value: int, *, if_equal: int = 0, otherwise: int = 0) -> bytes:
    """Returns one instruction of a filter. A jump skips `if_equal` or `otherwise` instructions."""
    return struct.pack("=HBBI", code, if_equal, otherwise, value)
