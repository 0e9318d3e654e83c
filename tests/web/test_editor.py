"""The editor on a task's page and its drafts, in a real browser."""

import re

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from mkb.compiler.diagnostics import Diagnostic
from mkb.farm.storage.tables import SessionRow
from tests.web.chromium import code_of, sign_in, write_code
from tests.web.lab import CONDITIONS, ERF, MARKUP, evaluation

pytestmark = pytest.mark.system

PAGE = f"/tasks/{ERF}"
WORK = f"int unsent; // </textarea>{MARKUP}"
TWO_FILES = {"kernel.cpp": '#include "lib/a.hpp"\nint b = 1;\n', "lib/a.hpp": "\nint x;\nint y = nothing;\nint z;\n"}


def submitted(site, page):
    page.get_by_role("button", name="Submit", exact=True).click()
    job = page.locator("#job").get_attribute("data-id")
    return job, site.api().get(f"jobs/{job}/kernel").json()["files"]


def lapse(site):
    with site.database.write() as tx:
        tx.execute(update(SessionRow).values(expires_at=0))


def test_a_draft_survives_a_reload_another_board_and_another_tab_until_it_is_discarded(site, visit):
    site.judge(speedup=2), site.judge(speedup=3)
    site.judge(speedup=2, conditions=CONDITIONS.model_copy(update={"precision": "fp16"}))
    site.score()
    page = visit("red", PAGE)
    write_code(page, WORK)
    page.get_by_label("Threads").fill("3")
    page.get_by_label("Threads").blur()

    page.reload()
    assert code_of(page) == WORK
    expect(page.get_by_label("Threads")).to_have_value("3")

    page.locator("summary", has_text="Precision").click()
    page.get_by_role("link", name="fp16", exact=True).click()
    expect(page.get_by_role("combobox", name="Precision")).to_have_value("fp16")
    assert code_of(page) == WORK

    other = page.context.new_page()
    other.goto(f"{PAGE}?from={site.judge(source='int older;')}")
    assert code_of(other) == WORK
    write_code(other, "int later;")
    expect(page.locator(".ace_content")).to_have_text("int later;")

    page.expected_questions.append("Discard the changes")
    page.get_by_role("button", name="Start from the starter").click()
    page.reload()
    assert "mkb::Half" in code_of(page)


def test_a_kernel_that_is_sent_after_the_sign_in_has_lapsed_comes_back_to_its_team_only(site, visit):
    page = visit("red", f"{PAGE}?from={site.judge(source='int older;')}")
    write_code(page, WORK)
    page.route("**/*", lambda route: route.abort() if route.request.resource_type == "fetch" else route.continue_())
    lapse(site)
    page.get_by_role("button", name="Submit", exact=True).click()
    sign_in(page, site.token("red"))
    assert "from=" in page.url
    assert code_of(page) == WORK

    lapse(site)
    page.goto(PAGE)
    sign_in(page, site.token("blue"))
    assert "MKB_KERNEL" in code_of(page)
    assert "unsent" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_signing_out_asks_before_it_discards_a_draft_and_then_leaves_none(site, visit):
    page = visit("red", PAGE)
    write_code(page, WORK)
    page.expected_questions.append(f"not submitted for {ERF}")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.wait_for_function("() => localStorage.length === 0")
    assert page.expected_questions == []


def test_a_browser_with_no_room_for_the_draft_says_so(visit):
    page = visit("red", PAGE)
    code_of(page)
    page.evaluate(
        "for (let n = 1 << 23; n; n >>= 1) try { localStorage.setItem(n, 'x'.repeat(n)) } catch {}",
    )
    write_code(page, WORK)
    expect(page.get_by_role("alert")).to_contain_text("no room to keep your draft")


def test_several_files_are_edited_and_the_last_errors_stay_at_their_lines(site, visit):
    page = visit("red", f"/jobs/{site.judge(source=TWO_FILES)}")
    page.get_by_role("link", name="Edit and submit").click()
    expect(page.locator(".ace_gutter-cell")).to_have_text(["1", "2", "3"])
    colours = page.locator(".ace_storage, .ace_numeric").evaluate_all("all => all.map(e => getComputedStyle(e).color)")
    assert len(set(colours)) == 2
    page.get_by_role("button", name="Add a file").click()
    page.get_by_label("File name").fill("kernel.cpp")
    write_code(page, WORK)
    page.get_by_role("button", name="Submit", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("Two files are named 'kernel.cpp'")
    page.locator("#tabs button").last.click()
    page.get_by_label("File name").fill("more.hpp")
    job, files = submitted(site, page)
    assert files == TWO_FILES | {"more.hpp": WORK}

    page.goto(PAGE)
    expect(page.locator("#complaints")).to_contain_text("queued")
    complaint = Diagnostic(file="lib/a.hpp", line=3, column=9, message=MARKUP)
    site.finish(job, evaluation(status="compile_error", diagnostics=[complaint]))
    page.get_by_role("button", name="lib/a.hpp:3").click()
    expect(page.locator(".ace_gutter-cell.ace_error")).to_have_text("3")
    page.locator(".ace_gutter-cell.ace_error").hover()
    expect(page.locator(".ace_tooltip:visible")).to_contain_text(MARKUP)
    page.keyboard.press("Control+Home")
    page.keyboard.press("Enter")
    expect(page.locator(".ace_gutter-cell.ace_error")).to_have_text("4")

    page.reload()
    page.get_by_role("button", name="lib/a.hpp:4").click()
    page.keyboard.type("a")
    expect(page.locator("#complaints li")).to_have_text(f"lib/a.hpp, in a line that has changed error: {MARKUP}")
    expect(page.locator(".ace_gutter-cell.ace_error")).to_have_count(0)
    page.keyboard.press("Control+f")
    expect(page.get_by_placeholder("Search for")).to_be_visible()
    page.expected_questions.append("Remove lib/a.hpp")
    page.get_by_role("button", name="Remove").click()
    assert list(submitted(site, page)[1]) == ["kernel.cpp", "more.hpp"]


def test_without_javascript_the_form_still_edits_several_files(site, visit):
    page = visit("red", f"{PAGE}?from={site.judge(source=TWO_FILES)}", java_script_enabled=False)
    expect(page.get_by_role("button", name="Add a file")).to_have_count(0)
    page.get_by_label(re.compile(r"^kernel\.cpp")).fill(WORK)
    assert submitted(site, page)[1] == TWO_FILES | {"kernel.cpp": WORK}
