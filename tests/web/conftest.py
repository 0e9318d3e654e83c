import pytest

from tests.farm.conftest import broker, postgres  # noqa: F401
from tests.web.lab import Lab


@pytest.fixture(params=["sqlite", "postgres"])
def any_database(request, tmp_path):
    """The URLs of a database and its broker."""
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path}/farm.db", None
        return
    server = request.getfixturevalue("postgres")
    yield (url := server.new_database()), request.getfixturevalue("broker").url
    server.drop_database(url)


@pytest.fixture
def any_lab(any_database):
    with Lab(*any_database) as lab:
        yield lab


@pytest.fixture
def lab(tmp_path):
    with Lab(f"sqlite:///{tmp_path}/farm.db") as lab:
        yield lab
