import pytest

from mkb.services.api.web.visitors import COOKIE
from tests.farm.conftest import broker, postgres  # noqa: F401
from tests.web.chromium import chromium, profiles
from tests.web.lab import Lab
from tests.web.served import ServedLab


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


@pytest.fixture(scope="module")  # While Playwright is open, its event loop is in the way of other tests.
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    with ServedLab(tmp_path_factory.mktemp("site") / "farm.db") as lab:
        yield lab


@pytest.fixture
def site(served):
    """The lab that the browser's tests share, emptied."""
    served.start_afresh()
    return served


@pytest.fixture
def visit(site, browser):
    """Opens a page in a new browser profile, signed in as a team."""
    with profiles(browser, site.url) as new_page:

        def visit(team, path, **options):
            page = new_page(**options)
            page.context.add_cookies([{"name": COOKIE, "value": site.session(team), "url": site.url}])
            page.goto(path)
            if options.get("java_script_enabled", True):  # A session's first page asks the farm before it starts.
                page.wait_for_function("() => !document.body.dataset.session || localStorage.length")
            return page

        yield visit
