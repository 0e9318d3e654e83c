"""Tabs, pages that follow the farm, and finding things, in a real browser on a seeded farm."""

import re
from itertools import combinations

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from mkb.farm.accounts.teams import team_named
from mkb.farm.storage import content
from mkb.farm.storage.tables import JobRow
from mkb.runs.records import Sample, TaskRecord
from mkb.services.api.web import definitions
from tests.support import relu_task
from tests.web.chromium import PHONE, sign_in
from tests.web.lab import CONDITIONS, ERF, EXP, MARKUP, SOFTMAX, evaluation

pytestmark = pytest.mark.system

_BOXES = "all => all.map(each => each.getBoundingClientRect().toJSON()).filter(box => box.width)"


def private_page(site):
    """A page that never refreshes itself."""
    return f"/jobs/{site.judge(source='int secret;', status='compile_error')}"


def another_tab(page, path):
    tab = page.context.new_page()
    tab.goto(path)
    return tab


def set_job(site, job_id, **columns):
    with site.database.write() as tx:
        tx.execute(update(JobRow).where(JobRow.id == job_id).values(**columns))


def test_signing_out_blanks_other_tabs_at_once_and_the_back_buttons_copies(site, visit):
    page = visit("red", path := private_page(site))
    other = another_tab(page, path)
    other.evaluate(
        "new MutationObserver(() => sessionStorage.shown = document.body.innerText)"
        ".observe(document.body, {childList: true})"
    )
    other.route("**/session", lambda route: route.abort())
    page.get_by_role("button", name="Sign out").click()

    expect(other.get_by_role("heading", name="Sign in")).to_be_visible()
    assert other.evaluate("sessionStorage.shown") == ""
    page.wait_for_url("**/sign-in")
    page.go_back()
    expect(page).to_have_url(re.compile("sign-in.next=.*jobs"))

    sign_in(other, site.token("red"))
    expect(other.locator(".source")).to_have_text("int secret;")
    sign_in(page, site.token("red"))  # Its form is older than the session.


def test_a_copy_that_a_browser_keeps_for_its_back_button_is_hidden_until_its_session_is_confirmed(site, visit):
    """Chromium drops such copies when a cookie changes. Other browsers need not, so the test sends their events."""
    page = visit("red", private_page(site))
    send = "name => dispatchEvent(new PageTransitionEvent(name, {persisted: true}))"
    page.evaluate(send, "pagehide")
    expect(page.locator(".source")).to_be_hidden()
    page.evaluate(send, "pageshow")
    expect(page.locator(".source")).to_be_visible()
    page.evaluate(send, "pagehide")
    page.context.clear_cookies()
    page.evaluate(send, "pageshow")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_an_older_tab_signs_out_but_never_acts_for_the_next_team(site, visit):
    older = visit("red", "/jobs", java_script_enabled=False)
    form, newer = another_tab(older, f"/tasks/{ERF}"), another_tab(older, "/sign-in")
    sign_in(newer, site.token("blue"))

    form.get_by_role("button", name="Submit", exact=True).click()
    expect(form.get_by_text("This form is out of date")).to_be_visible()
    older.get_by_role("button", name="Sign out").click()
    expect(older.get_by_role("heading", name="Sign in")).to_be_visible()
    newer.reload()
    expect(newer.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_tab_never_shows_one_teams_jobs_under_anothers_name(site, visit):
    site.submit("red", ERF), site.submit("blue", EXP)
    page = visit("red", "/jobs", hasty=True)
    expect(page.locator("#jobs")).to_contain_text(ERF)
    page.context.add_cookies([page.context.cookies()[0] | {"value": site.session("blue")}])  # No other tab tells it.
    expect(page.locator("#jobs")).to_contain_text(EXP)
    assert page.locator(".who bdi").inner_text() == "blue"


def test_the_runs_and_a_runs_task_follow_the_farm_and_keep_what_the_reader_chose(site, visit):
    run = site.run("red", {ERF: [1, 2]})
    set_job(site, run, state="running", result=None, finished_at=None)
    runs = visit("red", "/runs", hasty=True)
    steps = another_tab(runs, f"/runs/{run}/tasks/{ERF}")
    runs.get_by_role("checkbox").check()
    steps.get_by_text("2. 2.00x").click()

    longer = site.api().get(f"runs/{site.run('red', {ERF: [1, 2, 3]}, model='small')}/tasks/{ERF}").json()
    site.rewrite(run, lambda _: TaskRecord.model_validate(longer))

    expect(runs.get_by_role("link", name="small")).to_be_visible()
    expect(runs.get_by_label(f"Compare run {run[:8]}")).to_be_checked()
    expect(steps.get_by_text("3. 3.00x")).to_be_visible()
    expect(steps.get_by_text("+int step_2;")).to_be_visible()


def test_a_jobs_standing_follows_a_repeated_recheck_and_a_rival(site, visit):
    page = visit("red", f"/jobs/{site.judge(speedup=2)}", hasty=True)
    site.finish(*site.rechecks(), evaluation(speedup=3, noisy=True))
    (again,) = site.rechecks()
    expect(page.locator(".placing")).to_contain_text("3.00x for now")
    site.finish(again, evaluation(speedup=2))
    site.score()
    expect(page.locator(".placing")).to_contain_text("It stands at 2.00x, and no team is clearly faster")
    site.establish("blue", ERF, 5)
    expect(page.locator(".placing")).to_contain_text("It stands as the team's best")


def test_a_published_kernel_that_is_no_teams_best_is_linked_for_as_long_as_it_is_published(site, visit):
    site.establish(MARKUP, ERF, 3, "int secret;")
    slower = [site.judge(MARKUP, ERF, 2, "int shared;") for _ in range(2)][-1]
    site.api(MARKUP).put(f"jobs/{slower}/publication")
    page = visit("blue", f"/tasks/{ERF}", hasty=True)
    expect(page.locator("#published").get_by_role("link", name=MARKUP)).to_have_attribute("href", f"/jobs/{slower}")
    page.get_by_role("link", name="Tasks").click()
    page.get_by_role("link", name="1 published").click()
    listed = another_tab(page, "/kernels")
    page.locator("#kernels").get_by_role("link").click()
    expect(page.locator(".source")).to_have_text("int shared;")
    site.api(MARKUP).delete(f"jobs/{slower}/publication")
    expect(listed.get_by_text("No kernel is published")).to_be_visible()


def test_tasks_are_searched_while_typing_in_every_suite_and_without_javascript(visit):
    page = visit("red", "/tasks")
    page.get_by_role("searchbox").fill("ERF  encoder")
    expect(page.locator(".catalog a")).to_have_text([ERF])
    page.get_by_role("searchbox").fill("qconv_stem_3")
    expect(page.get_by_text("Another suite has some")).to_be_visible()
    page.get_by_role("link", name="quantized 1").click()
    expect(page.locator(".catalog a")).to_have_text(["qconv_stem_3x3"])

    plain = visit("red", f"/tasks?q={MARKUP}", java_script_enabled=False)
    expect(plain.get_by_role("searchbox")).to_have_value(MARKUP)
    plain.get_by_role("searchbox").fill(SOFTMAX)
    plain.keyboard.press("Enter")
    expect(plain.locator(".catalog a").first).to_have_text(SOFTMAX)


def test_short_ids_lead_to_what_the_visitor_may_see_and_to_nothing_else(site, visit):
    job, run = site.judge(source="int secret;"), site.run("red", {ERF: [1]})
    with site.database.write() as tx:
        upload = content.put_task(tx, team_named(tx, "red").id, content.Upload.of(relu_task()))
    definitions._known[upload.id, "fp32"] = definitions._known[ERF, "fp32"]
    paths = [f"/jobs/{job[:8]}", f"/jobs/{run[:8]}", f"/runs/{run[:8]}/tasks/{ERF}", f"/tasks/{upload.id[:8]}"]
    red, blue = visit("red", "/session"), visit("blue", "/session")
    assert [blue.request.get(path).status for path in paths] == [404] * 4

    set_job(site, site.judge("blue", source="int twin;"), id=job[:8] + "0" * 24)
    assert [red.request.get(path).status for path in paths] == [200] * 4
    for page, source in ((red, "int secret;"), (blue, "int twin;")):
        page.goto(paths[0])
        expect(page.locator(".source")).to_have_text(source)
    site.api().put(f"jobs/{job}/publication")
    blue.reload()
    expect(blue.get_by_text("begins several jobs' ids")).to_be_visible()


def test_cancelling_an_evaluation_of_a_run_warns_first(site, visit):
    run = site.api().post("runs", json={"solver": "client"}).json()["id"]
    first, second = site.submit(run=run), site.submit(source="int b;", run=run)
    page = visit("red", f"/jobs/{first}")

    def states():
        return [site.api().get(f"jobs/{job}").json()["state"] for job in (run, first, second)]

    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("heading", name="This stops the whole run")).to_be_visible()
    assert states() == ["running", "queued", "queued"]
    page.get_by_role("button", name="Cancel only this evaluation").click()
    expect(page.locator("h1 .badge")).to_have_text("cancelled")
    assert states() == ["running", "cancelled", "queued"]
    page.goto(f"/jobs/{second}")
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Cancel the whole run").click()
    page.wait_for_url(f"**/runs/{run}")
    assert states() == ["cancelled"] * 3


def test_samples_are_not_drawn_as_iterations_and_the_winners_second_measurement_is_explained(site, visit):
    def measured_again(record, *, in_the_sample):
        trials = [trial.model_copy(update={"id": ""}) for trial in record.samples[0].trials]
        again = trials[1].model_copy(update={"evaluation": evaluation(ERF, 2.5)})
        samples = [Sample(steps=(*trials, again))] if in_the_sample else [Sample(steps=[trial]) for trial in trials]
        return record.model_copy(update={"samples": samples, "best": again})

    sent, hosted = (site.run("red", {ERF: [1, 3, 2]}, solver=name, model=None) for name in ("client", "library"))
    site.rewrite(sent, lambda record: measured_again(record, in_the_sample=True))
    site.rewrite(hosted, lambda record: measured_again(record, in_the_sample=False))
    page = visit("red", f"/runs/{sent}")
    expect(page.get_by_role("heading", name="Speedup by evaluation")).to_be_visible()
    for run, points in ((sent, 3), (hosted, 0)):
        page.goto(f"/runs/{run}/tasks/{ERF}")
        expect(page.get_by_text(re.compile("first gave 3.00x.*counts that result: 2.50x"))).to_be_visible()
        expect(page.locator(".trajectory details", has_text="the winner")).to_contain_text("3.00x")
        assert (page.locator(".steps i").count(), page.locator(".steps .line").count()) == (points, 0)
        assert "next kernel" not in page.content()


def test_on_a_phone_no_label_of_a_chart_covers_another(site, visit):
    run = site.run("red", {ERF: [0.01, *[None, 1] * 12, 60], EXP: [0.02], SOFTMAX: [None]})
    timed = {"kernel_quantiles_us": range(40, 61), "baseline_quantiles_us": range(900, 921)}
    page = visit("red", "/session", viewport=PHONE)
    for path in (f"/runs/{run}", f"/runs/{run}/tasks/{ERF}", f"/jobs/{site.judge(speedup=2, **timed)}"):
        page.goto(path)
        boxes = page.locator(".ticks span, .level").evaluate_all(_BOXES)
        assert len(boxes) >= 3
        for a, b in combinations(boxes, 2):
            apart = (a["right"] <= b["left"], b["right"] <= a["left"], a["bottom"] <= b["top"], b["bottom"] <= a["top"])
            assert any(apart), (path, a, b)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_a_board_is_found_by_changing_one_condition_at_a_time_or_by_its_address(site, visit):
    ncnn, half = {"engine": "ncnn", "engine_release": "ncnn 1"}, {"precision": "fp16"}
    phone = {"device": MARKUP} | half
    for changes in ({}, {}, half, ncnn, phone):
        site.judge("red", speedup=2, conditions=CONDITIONS.model_copy(update=changes))
    site.judge("blue", "qconv_stem_3x3", 2, conditions=CONDITIONS.model_copy(update=phone))
    site.judge("blue", "qconv_stem_3x3", 2)
    site.score()
    page = visit("red", "/?by=geomean", viewport=PHONE)
    facets = page.get_by_role("navigation", name="Board")

    def choose(facet, value):
        facets.locator("summary", has_text=facet).click()
        facets.get_by_role("link", name=value).click()
        expect(facets.locator("summary", has_text=facet)).to_contain_text(value.partition(" with ")[0])

    choose("Device", f"{MARKUP} with fp16")
    choose("Suite", "quantized")
    expect(facets.locator("summary")).to_contain_text(["quantized", MARKUP, "fp16", "MNN"])
    assert "by=geomean" in page.url
    page.goto("/?engine=ncnn&threads=1")
    expect(facets.locator("summary")).to_contain_text(["operators", "Test CPU", "fp32", "ncnn"])
    page.goto("/?engine=ncnn&precision=fp16")
    page.get_by_role("link", name="All boards").click()
    expect(page.locator("tbody tr")).to_have_count(6)
    expect(page.get_by_text("your team is on it")).to_have_count(4)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
