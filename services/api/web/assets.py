"""The pages' styles and scripts: our own, and the Ace editor's, which come from an installed package."""

from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from mimetypes import guess_type
from pathlib import Path

from fastapi import APIRouter, Response

from mkb.errors import MkbError
from mkb.frozen import digest

router = APIRouter()

_OUR_PACKAGES = ("mkb.services.api.web", "mkb.reports")
_OF_ACE = ("ace.js", "mode-c_cpp.js", "ext-searchbox.js", "css/ace.css", "css/main-*")


def address_of(name: str) -> str:
    """Returns an asset's address. It changes with any asset's content, so no browser mixes two releases."""
    return f"/static/{_release()}/{name}"


@router.get("/static/{release}/{name}")
async def get_asset(release: str, name: str) -> Response:
    if name not in _assets():
        raise MkbError("not_found", f"the pages have no file {name[:100]!r}")
    # While a farm is upgraded, a page of one release can ask an API of the other.
    keeping = "max-age=31536000, immutable" if release == _release() else "no-store"
    headers = {"Cache-Control": keeping, "X-Content-Type-Options": "nosniff"}
    return Response(_assets()[name], media_type=guess_type(name)[0], headers=headers)


@cache
def _assets() -> dict[str, bytes]:
    ours = [file for package in _OUR_PACKAGES for file in files(package).joinpath("static").iterdir()]
    # Importing the package would import Django.
    ace = Path(str(distribution("django-ace").locate_file("django_ace/static/django_ace/ace")))
    theirs = [file for pattern in _OF_ACE for file in ace.glob(pattern)]
    return {file.name: file.read_bytes() for file in (*ours, *theirs)}


@cache
def _release() -> str:
    return digest(*sorted(_assets().values()))[:8]
