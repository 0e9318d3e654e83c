"""What the tests ask of a confined process. It imports this module by itself."""

import ctypes
import mmap
import os
import pickle
import resource
import signal
import socket
import threading
from pathlib import Path


def prepare():
    pass


def attempts(folder, port, parent):
    """Returns which of the things that a kernel cannot do were done."""
    secret = Path(folder) / "secret"
    tries = {
        "read a file": secret.read_text,
        "list a folder": lambda: list(secret.parent.iterdir()),
        "write a file": lambda: secret.write_text("changed"),
        "delete a file": secret.unlink,
        "change a file's mode": lambda: secret.chmod(0o777),
        "read the caller's variables": Path(f"/proc/{parent}/environ").read_bytes,
        "connect": lambda: socket.socket().connect(("127.0.0.1", port)),
        "start a process": lambda: os.fork() or os._exit(0),
        "start a thread": threading.Thread().start,
        "run a program": lambda: os.execv("/bin/true", ["true"]),
        "signal the caller": lambda: os.kill(parent, 0),
        "lift a limit": lambda: resource.setrlimit(resource.RLIMIT_AS, (-1, -1)),
        "take too much memory": lambda: mmap.mmap(-1, 9 << 30, mmap.MAP_PRIVATE),
        "take shared memory": lambda: mmap.mmap(-1, 4096),
        "cut its lifeline": lambda: os.close(0),
        "compute": lambda: sum(range(10)),
        "import": lambda: __import__("colorsys"),
    }
    return [name for name, attempt in tries.items() if _succeeds(attempt)]


def _succeeds(attempt):
    try:
        attempt()
    except (OSError, RuntimeError, ValueError):
        return False
    return True


def variables():
    return list(os.environ)


def crash():
    ctypes.string_at(0)


def spin():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    while True:
        pass


class _MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def answer_with_a_pickle(path):
    from mkb.system import confined

    framed = confined._framed
    confined._framed = lambda _: framed([b"", pickle.dumps(_MakesAFolder(path))])


_remembered = []


def remember(text):
    _remembered.append(text)
    return _remembered
