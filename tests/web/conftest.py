import pytest

from tests.farm.conftest import postgres  # noqa: F401
from tests.web.lab import Lab


@pytest.fixture
def lab(tmp_path):
    with Lab(f"sqlite:///{tmp_path}/farm.db") as lab:
        yield lab


@pytest.fixture(params=["sqlite", "postgres"])
def any_lab(request, tmp_path):
    on_postgres = request.param == "postgres"
    with Lab(
        request.getfixturevalue("postgres").new_database() if on_postgres else f"sqlite:///{tmp_path}/farm.db"
    ) as lab:
        yield lab
