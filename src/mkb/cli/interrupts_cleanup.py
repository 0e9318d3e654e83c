"""A script that kills an interrupted command's children and removes the command's scratch folders.

python interrupts_cleanup.py STATUS FOLDER...
"""

import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path


def kill_children() -> list[int]:
    killed = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if int((process / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                os.kill(int(process.name), signal.SIGKILL)
                killed.append(int(process.name))
    return killed


if __name__ == "__main__":
    while children := kill_children():  # A killed child's children become this process's children.
        for child in children:
            os.waitpid(child, 0)
    for folder in sys.argv[2:]:
        shutil.rmtree(folder, ignore_errors=True)
    sys.exit(int(sys.argv[1]))
