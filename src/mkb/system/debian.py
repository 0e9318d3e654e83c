"""Fetches the packages of another Debian release through apt, and leaves the system's sources and packages alone."""

import shutil
import subprocess
from pathlib import Path

from mkb.errors import Fault, MkbError

_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")

# The system's settings still give the proxy. Its hooks and its choice of a release are for its own lists.
_SETTINGS = """
Dir::State "{folder}"; Dir::State::lists "{folder}/lists"; Dir::State::status "{folder}/status";
Dir::Cache "{folder}"; Dir::Cache::archives "{folder}/archives";
Dir::Etc::sourcelist "{folder}/sources.list"; Dir::Etc::sourceparts "{folder}/none";
Dir::Etc::preferences "{folder}/status"; Dir::Etc::preferencesparts "{folder}/none";
APT::Default-Release ""; APT::Install-Recommends "false"; APT::Get::AllowUnauthenticated "false";
Acquire::AllowInsecureRepositories "false";
#clear APT::Update;
#clear DPkg;
#clear AptCli;
"""


def unpack_package(package: str, release: str, folder: Path) -> Path:
    """Returns a new folder in `folder` with the files of a package, and of all that the package depends on.

    They come from a mirror that this machine already uses, and apt verifies them with Debian's keyring.
    """
    if not shutil.which("apt-get") or not _KEYRING.exists():
        raise MkbError("download_failed", f"{package} can be fetched only on Debian; get it yourself, and use --from")
    for name in ("lists/partial", "archives/partial", "none"):
        (folder / name).mkdir(parents=True)
    (folder / "status").touch()  # To this apt, nothing is installed.
    (folder / "apt.conf").write_text(_SETTINGS.format(folder=folder))
    apt, reason = ["apt-get", "-qq", "-c", str(folder / "apt.conf")], "apt's sources name no mirror"
    for mirror in _mirrors():
        (folder / "sources.list").write_text(f"deb [signed-by={_KEYRING} target=Packages] {mirror} {release} main\n")
        try:
            _run(*apt, "update", "--error-on=any")
            _run(*apt, "install", "--download-only", "--yes", package)
        except Fault as error:
            reason = error.message
            continue
        for archive in (folder / "archives").glob("*.deb"):
            _run("dpkg-deb", "--extract", archive, folder / "root")
        return folder / "root"
    raise Fault(
        "download_failed",
        f"cannot fetch {package} of Debian {release} ({reason}); get it elsewhere, and pass its folder to --from",
    )


def _mirrors() -> list[str]:
    """Returns the system's sources that are laid out as Debian's archive is. Only a signature shows that one is."""
    wanted = ("--format", "$(RELEASE) $(REPO_URI)", "Component: main")
    lines = _run("apt-get", "indextargets", "--no-release-info", *wanted).splitlines()
    listed = (line.split(maxsplit=1) for line in lines)
    return list(dict.fromkeys(mirror for release, mirror in listed if "-" not in release))  # Not trixie-security.


def _run(*command: str | Path) -> str:
    ran = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if ran.returncode != 0:
        errors = (line for line in ran.stderr.splitlines() if line.startswith("E: "))
        raise Fault("download_failed", f"{command[0]} failed: {next(errors, ran.stderr.strip())}")
    return ran.stdout
