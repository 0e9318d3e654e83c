"""Writes a command's files without ever losing a file of the user's."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from mkb.errors import MkbError
from mkb.system.files import replacing


def save_all(files: Mapping[Path, bytes], *, force: bool) -> None:
    """Writes all the files, or none if the disk is full or, without `force`, a file would replace other content."""
    changed = {path: data for path, data in files.items() if not (path.is_file() and path.read_bytes() == data)}
    if not force and (taken := [path for path in changed if os.path.lexists(path)]):
        others = f" (as do {len(taken) - 1} more files)" if taken[1:] else ""
        raise MkbError(
            "file_exists",
            f"{taken[0]} exists with other content{others}, so nothing was written; "
            "choose another --out, or pass --force to replace it",
        )
    with ExitStack() as drafts:
        for path, data in changed.items():
            drafts.enter_context(replacing(path)).write_bytes(data)


def check_folder(path: Path) -> None:
    """Checks that a folder can be created or written to, so that a command fails before its slow work."""
    nearest = next(each for each in (path.absolute(), *path.absolute().parents) if each.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise MkbError("bad_option", f"{nearest} is not a folder that can be written to; choose another --out")
