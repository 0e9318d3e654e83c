"""The ways in which a kit's archive is fetched. Each takes the archive's origin and a folder, and returns the file."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from mkb.errors import Fault

# A callback that takes the name of a step, the amount done, and the total if that is known.
Progress = Callable[[str, int, int | None], None]
Download = Callable[[str, Path, Progress], Path]  # It may return a folder that is unpacked already.


def download_url(url: str, folder: Path, progress: Progress) -> Path:
    import httpx

    path = folder / "archive"
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=60) as response, path.open("wb") as file:
            response.raise_for_status()
            for chunk in response.iter_bytes():
                file.write(chunk)
                size = int(response.headers.get("content-length", 0))
                progress("downloading", response.num_bytes_downloaded, size or None)
    except httpx.HTTPError as error:
        raise _failure(url, str(error).partition("\n")[0]) from None
    return path


def download_wheel(file_name: str, folder: Path, progress: Progress) -> Path:
    """Fetches a wheel for any platform through pip, which knows the user's package index and proxy."""
    name, version, python, _, platforms = file_name.removesuffix(".whl").split("-")
    wanted = [
        "--python-version",
        python.removeprefix("cp"),
        "--platform",
        platforms.split(".")[0],
        f"{name}=={version}",
    ]
    progress("downloading", 0, None)
    command = [
        sys.executable,
        "-m",
        "pip",
        "download",
        "--no-deps",
        "--only-binary=:all:",
        "--dest",
        str(folder),
        *wanted,
    ]
    pip = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if not (folder / file_name).exists():
        raise _failure(file_name, pip.stderr.strip().rpartition("\n")[2] or "pip chose another file")
    return folder / file_name


def download_maven(coordinates: str, folder: Path, progress: Progress) -> Path:
    """Fetches GROUP:NAME:VERSION:TYPE through Maven, which knows the user's repositories and proxy."""
    if not (maven := shutil.which("mvn")):
        raise _failure(coordinates, "Maven's mvn is not installed")
    _, name, version, kind = coordinates.split(":")
    progress("downloading", 0, None)
    command = [maven, "--batch-mode", "--quiet", "dependency:copy", f"-Dartifact={coordinates}", "-DoutputDirectory=."]
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if not (path := folder / f"{name}-{version}.{kind}").exists():
        raise _failure(coordinates, ran.stdout.strip().partition("\n")[0][:300] or "Maven chose another file")
    return path


def _failure(origin: str, reason: str) -> Fault:
    return Fault(
        "download_failed", f"cannot download {origin} ({reason}); fetch it elsewhere, and pass the file to --from"
    )
