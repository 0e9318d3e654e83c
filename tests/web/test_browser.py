"""A real farm in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from mkb.system.locks import locked
from tests.farm.rig import Farm
from tests.support import relu_source
from tests.web.chromium import code_of, profiles, sign_in, write_code
from tests.web.lab import MARKUP

pytestmark = pytest.mark.system

TASK = "relu_resnet_block"
TEAM = f"</bdi><script>alert(1)</script>{MARKUP}"
HOSTILE = f"// </textarea></code><script>alert(2)</script>{MARKUP}"


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    with Farm(tmp_path_factory.mktemp("browser"), MKB_LEASE_SECONDS="8") as farm:  # It scores every second.
        yield farm.start("api")


@pytest.fixture
def visit(farm, browser):
    """Opens a page, and signs in with a token."""
    with profiles(browser, farm.url) as new_page:

        def visit(token, path):
            page = new_page(hasty=True)
            page.goto(path)
            sign_in(page, token)
            return page

        yield visit


def submit(page, source):
    write_code(page, source)
    page.get_by_role("button", name="Submit", exact=True).click()


def test_a_team_signs_in_submits_watches_the_job_end_and_finds_its_kernel_on_the_board(farm, visit):
    wall, page = visit(farm.token, "/"), visit(farm.new_team(TEAM), f"/tasks/{TASK}")
    expect(wall.get_by_role("heading", name="No results yet")).to_be_visible()
    assert "MKB_KERNEL" in code_of(page)
    assert page.evaluate("document.cookie") == ""

    submit(page, broken := relu_source("y[0] = nothing;", top=HOSTILE))
    expect(page.locator("li.flagged[value='8']")).to_contain_text(re.compile("y.0. = nothing;.*error:.*nothing"))
    page.get_by_role("link", name="Edit and submit").click()
    assert code_of(page) == broken
    expect(page.locator(".ace_gutter-cell.ace_error")).to_have_text("8")
    with locked(farm.settings.embedded_folder):  # Its workers take turns by this, so the job cannot end unseen.
        submit(page, relu_source(top=HOSTILE))
        expect(page.get_by_role("button", name="Cancel")).to_be_visible()

    # From here neither page is loaded again.
    expect(page.locator("h1 .badge")).to_have_text("correct")
    expect(page.locator("#verdict path.line")).to_have_count(2)
    expect(page.locator(".placing")).to_contain_text("no team is clearly faster")
    expect(wall.locator("#teams td.name b")).to_have_text(TEAM)
    expect(wall.locator("#records tbody tr")).to_contain_text(f"{TASK} activation {TEAM}", use_inner_text=True)
    expect(wall.get_by_role("link", name="read the code")).to_have_count(0)

    page.get_by_role("button", name="Publish the code").click()
    wall.get_by_role("link", name="read the code").click()
    expect(wall.locator(".source li").nth(1)).to_have_text(HOSTILE)
    assert wall.locator("main img, main script").count() == page.locator("main img, main script").count() == 0
    assert {kernel.team for kernel in farm.client.kernels()} == {TEAM}

    job, token = page.url.rpartition("/")[2], farm.new_team(TEAM)
    assert farm.command("jobs", "publish", job, "--undo", MKB_TOKEN=token) == "Withdrew 1 kernel.\n"
    assert list(farm.client.kernels()) == []

    page.set_viewport_size({"width": 360, "height": 700})
    for path in (page.url, "/", "/tasks", f"/tasks/{TASK}", "/kernels", "/jobs", "/runs", "/devices"):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path


def test_a_page_says_when_it_has_lost_the_farm_and_leaves_once_it_is_signed_out(farm, visit):
    page = visit(farm.token, "/devices")
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_be_hidden()
    page.context.clear_cookies()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
