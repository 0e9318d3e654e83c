"""Finds other makers' releases that we need, and installs them into MKB_HOME."""

import gzip
import hashlib
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from mkb.errors import MkbError
from mkb.system.downloads import Download, Progress, download_url
from mkb.system.home import home, scratch
from mkb.system.locks import locked

_DAMAGED = (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError)
_NAME_CLASH = (FileExistsError, IsADirectoryError, NotADirectoryError)  # One name is both a file and a folder.


@dataclass(frozen=True)
class Kit:
    name: str
    title: str
    origin: str  # The archive's URL, or whatever else `download` takes.
    sha256: str | None  # Of the archive. None where the maker keeps no fixed archive.
    landmark: str  # A file in the kit, by which the kit's top folder is recognised.
    check: Callable[[Path], str]  # Describes a copy of the kit, or raises MkbError if the copy is unusable.
    elsewhere: Callable[[], Path | None] = lambda: None  # Finds the user's own copy, which is preferred to ours.
    download: Download = download_url

    @property
    def folder(self) -> Path:
        return home() / "kits" / self.name

    def find(self) -> Path:
        folder = self.elsewhere() or self.folder
        if not (folder / self.landmark).is_file():
            problem = (
                "is not installed" if folder == self.folder else f"is not in {folder}, which lacks {self.landmark}"
            )
            raise MkbError(
                f"no_{self.name.replace('-', '_')}", f"{self.title} {problem}; run `mkb toolchain {self.name}`"
            )
        self.check(folder)
        return folder.resolve() if folder == self.folder else folder  # What is built from a kit is cached by its path.

    def install(self, source: Path | None, progress: Progress) -> bool:
        """Installs the kit from a folder, an archive or else its maker, and returns whether its checksum matched.

        An earlier copy stays in place unless the new copy is whole and usable.
        """
        with scratch() as work:
            copy = source or self.download(self.origin, work, progress)
            if copy.is_dir():
                verified, top = False, work / "copy"
                progress("copying", 0, None)
                shutil.copytree(self._checked_top(copy, source or self.origin), top, symlinks=True)
            else:
                verified = self._verify(copy, source is None or source.name == self.origin.rpartition("/")[2])
                _unpack(copy, work / "files", progress)
                top = self._checked_top(work / "files", source or self.origin)
            self.folder.parent.mkdir(exist_ok=True)
            with locked(self.folder.parent):
                if self.folder.exists():
                    self.folder.rename(work / "earlier")
                top.rename(self.folder)
        return verified

    def _verify(self, archive: Path, must_match: bool) -> bool:
        with archive.open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
        if must_match and self.sha256 not in (None, found):
            raise MkbError(
                "bad_checksum",
                f"this copy of {self.origin} has the SHA-256 {found}, not {self.sha256}. It is damaged or was changed; "
                "download it again",
            )
        return found == self.sha256

    def _checked_top(self, folder: Path, origin: Path | str) -> Path:
        for top in (folder, *sorted(folder.iterdir())):
            if (top / self.landmark).is_file():
                self.check(top)
                return top
        raise MkbError("bad_kit", f"{origin} is not {self.title}: it has no {self.landmark}. Get {self.origin}")


def _unpack(archive: Path, folder: Path, progress: Progress) -> None:
    folder.mkdir()
    try:
        if zipfile.is_zipfile(archive):
            _unzip(archive, folder, progress)
        else:
            _untar(archive, folder, progress)
    except (*_DAMAGED, *_NAME_CLASH) as error:
        reason = str(error).partition("\n")[0].rstrip(":")
        raise MkbError("bad_kit", f"{archive} is not a sound zip or tar archive ({reason}); get it again") from None


def _untar(archive: Path, folder: Path, progress: Progress) -> None:
    """Writes the archive's regular files, and no links, devices or owners.

    tarfile's own `extract` is safe only with a filter, and Python has filters only from 3.11.4.
    """
    with tarfile.open(archive) as tar:
        members = tar.getmembers()
        for done, member in enumerate(members, 1):
            name = PurePosixPath(member.name)
            if name.is_absolute() or ".." in name.parts:
                raise tarfile.TarError(f"{member.name} would land outside its folder")
            if member.isfile() and (content := tar.extractfile(member)):
                path = folder / name
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
                if member.mode & stat.S_IXUSR:
                    path.chmod(0o755)
            progress("unpacking", done, len(members))


def _unzip(archive: Path, folder: Path, progress: Progress) -> None:
    """Unpacks a zip archive with its links and executable bits.

    zipfile restores neither, and the NDK's clang++ is a link to a program.
    """
    links = {}
    with zipfile.ZipFile(archive) as bundle:
        members = bundle.infolist()
        for done, member in enumerate(members, 1):
            path, mode = Path(bundle.extract(member, folder)), member.external_attr >> 16
            if stat.S_ISLNK(mode):
                links[path] = os.fsdecode(path.read_bytes())
            elif mode & stat.S_IXUSR:
                path.chmod(0o755)
            progress("unpacking", done, len(members))
    for path, target in links.items():  # Links come last, so that nothing is written through a link.
        path.unlink()
        path.symlink_to(target)
