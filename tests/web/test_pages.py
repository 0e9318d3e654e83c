"""Signing in, forms, and what each page shows to whom. test_site.py has what needs a browser."""

import html
import re

import pytest
from sqlalchemy import select, update

from mkb import Kernel
from mkb.compiler.diagnostics import Diagnostic
from mkb.farm.accounts import teams
from mkb.farm.fleet.vitals import record_vitals
from mkb.farm.queue import transitions
from mkb.farm.storage.tables import DeviceRow, JobRow, SessionRow
from mkb.judge.compare import Mismatch
from mkb.services.api.web import definitions
from mkb.services.api.web.listing import listings
from tests.web.lab import DEVICE, ERF, EXP, MARKUP, csrf_in

LISTS = ("/", "/tasks", f"/tasks/{ERF}", "/jobs", "/runs", "/devices", "/kernels", "/boards")


@pytest.fixture(autouse=True)
def known_task(monkeypatch):
    """Spares each test a child process. The browser's tests go through one."""
    monkeypatch.setitem(definitions._known, (ERF, "fp32"), definitions._define(ERF, "fp32"))


def words(page):
    assert page.status_code == 200, page.text
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.text)).split())


def test_every_page_asks_a_stranger_to_sign_in_and_then_leads_back(lab):
    browser = lab.browser()
    for path in (*LISTS, "/jobs/1", "/runs/1", "/compare", "/leaderboards/1/teams.csv"):
        assert browser.get(path).url.path == "/sign-in"
    form = {"csrf": csrf_in(browser.get("/sign-in")), "next": "/jobs?state=done"}
    assert "wrong, or has been revoked" in browser.post("/sign-in", data=form | {"token": "mkb_é"}).text
    assert str(browser.post("/sign-in", data=form | {"token": lab.token("red")}).url).endswith("/jobs?state=done")


@pytest.mark.parametrize(
    "onward", ["//elsewhere.invalid", "/\\elsewhere.invalid", "https://elsewhere.invalid", "/\t/x"]
)
def test_signing_in_leads_to_no_other_site(lab, onward):
    browser = lab.browser()
    form = {"csrf": csrf_in(browser.get("/sign-in")), "token": lab.token("red"), "next": onward}
    assert browser.post("/sign-in", data=form, follow_redirects=False).headers["Location"] == "/"


def test_the_cookie_is_new_holds_no_token_is_hidden_from_scripts_and_opens_no_rest_route(lab):
    browser = lab.browser()
    form = {"csrf": csrf_in(browser.get("/sign-in")), "token": lab.token("red")}
    before = browser.cookies["mkb_session"]
    cookie = browser.post("/sign-in", data=form, follow_redirects=False).headers["Set-Cookie"]
    assert {"HttpOnly", "SameSite=lax"} <= set(cookie.split("; "))
    assert not any(secret in cookie for secret in (before, lab.token("red"), "Secure"))
    with lab.database.read() as tx:
        assert browser.cookies["mkb_session"] not in tx.scalars(select(SessionRow.hash)).all()
    assert browser.get("/v1/jobs").json()["error"]["code"] == "unauthorized"
    assert "Secure" in lab.browser().get("/sign-in", headers={"X-Forwarded-Proto": "https"}).headers["Set-Cookie"]


def test_a_session_ends_on_signing_out_with_its_token_and_in_time(any_lab):
    lab = any_lab
    leaving, revoked, old = (lab.browser(team) for team in ("red", "blue", "green"))
    kept = lab.browser()
    kept.cookies = dict(leaving.cookies)
    assert [browser.get("/").url.path for browser in (kept, revoked, old)] == ["/"] * 3
    leaving.post("/sign-out", data={"csrf": csrf_in(leaving.get("/"))})
    with lab.database.write() as tx:
        teams.revoke_token(tx, teams.team_named(tx, "blue"), "token-1")
    assert [browser.get("/").url.path for browser in (kept, revoked, old)] == ["/sign-in", "/sign-in", "/"]
    with lab.database.write() as tx:
        tx.execute(update(SessionRow).values(expires_at=0))
    assert old.get("/").url.path == "/sign-in"


def test_no_form_works_without_its_own_sessions_token_or_from_another_site(lab):
    browser, queued, done = lab.browser("red"), lab.submit(), lab.judge("red", ERF, 2)
    ours, theirs = csrf_in(browser.get("/")), csrf_in(lab.browser("red").get("/"))
    fields = {"token": lab.token("blue"), "published": "yes", "source": "int a;", "target": "host", "threads": 1}
    for path in ("/sign-in", "/sign-out"):  # These two take any tab's form, if the browser says that it is ours.
        for headers in ({}, {"Sec-Fetch-Site": "same-site"}, {"Origin": "http://testserver:81"}, {"Origin": "null"}):
            assert browser.post(path, data=fields | {"csrf": theirs}, headers=headers).status_code == 403
        assert (
            browser.post(path, data=fields | {"csrf": ours}, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
        )
    for path in (f"/tasks/{ERF}", f"/jobs/{queued}/cancel", f"/jobs/{done}/publication"):
        for csrf, site in [("", "same-origin"), ("é", "same-origin"), (theirs, "same-origin"), (ours, "same-site")]:
            assert browser.post(path, data=fields | {"csrf": csrf}, headers={"Sec-Fetch-Site": site}).status_code == 403
    assert [job["state"] for job in lab.api().get("jobs").json()["jobs"]] == ["done", "queued"]
    assert "cancelled" in words(browser.post(f"/jobs/{queued}/cancel", data={"csrf": ours}))
    browser.post("/sign-out", data={"csrf": theirs}, headers={"Origin": "http://testserver"})
    assert browser.get("/").url.path == "/sign-in"


def test_the_form_takes_text_or_files_makes_one_job_of_a_double_click_and_keeps_what_it_refuses(lab):
    browser, path = lab.browser("red"), f"/tasks/{ERF}"
    page = browser.get(path)
    assert "MKB_KERNEL" in page.text
    form = {"csrf": csrf_in(page), "key": "k", "source": "int a;\r\nint b;", "target": DEVICE.model, "threads": 2}

    def kernel(**options):
        return lab.api().get(f"{browser.post(path, data=form, **options).url.path[1:]}/kernel").json()["files"]

    assert kernel() == kernel() == {"kernel.cpp": "int a;\nint b;"}
    assert len(lab.api().get("jobs").json()["jobs"]) == 1
    attached = [("files", ("a.cpp", b"\xef\xbb\xbfint c;")), ("files", ("b.hpp", b"// \xe9"))]
    assert kernel(files=attached) == {"a.cpp": "int c;", "b.hpp": "// é"}
    for change, said in [({"threads": "many"}, "threads"), ({"source": "x" * (2 << 20)}, "the limit is")]:
        refused = browser.post(path, data=form | change)
        assert (refused.status_code, said in refused.text) == (422, True)
        assert (form | change)["source"].replace("\r", "") in refused.text
    assert browser.post(path, data=form | {"source": "x" * (9 << 20)}).status_code == 413


def test_a_kernel_that_is_edited_keeps_its_threads(lab):
    page = lab.browser("red").get(f"/tasks/{ERF}?from={lab.submit(threads=3)}")
    assert re.search(r'name="threads"[^>]* value="3"', page.text)


def test_a_jobs_page_is_closed_to_other_teams_until_the_button_publishes_it(lab):
    job, run = lab.establish("red", ERF, 2, "int secret;"), lab.run("red", {ERF: [1, 2]})
    red, blue = lab.browser("red"), lab.browser("blue")
    private = (f"/runs/{run}", f"/runs/{run}/tasks/{ERF}", f"/compare?run={run}&run={lab.run('blue', {ERF: [1]})}")
    public = (f"/jobs/{job}", f"/tasks/{ERF}?from={job}")
    assert {blue.get(path).status_code for path in (*private, *public, f"/jobs/{job}/verdict")} == {404}
    assert not any(job in blue.get(path).text or run in blue.get(path).text for path in LISTS)

    assert "Make private" in words(
        red.post(f"/jobs/{job}/publication", data={"csrf": csrf_in(red.get("/")), "published": "yes"})
    )

    assert all("int secret;" in words(blue.get(path)) for path in public)
    assert "Make private" not in words(blue.get(public[0]))
    assert "read the code" in words(blue.get("/"))
    assert {blue.get(path).status_code for path in private} == {404}


def test_every_page_has_an_empty_state(lab):
    browser = lab.browser("red")
    with lab.database.write() as tx:
        tx.delete(tx.get_one(DeviceRow, "host@lab"))
    said = (
        "No results yet",
        "no record",
        "Nobody holds this record",
        "No jobs yet",
        "No runs yet",
        "No device has joined",
        "No kernel is published",
        "No results yet",
    )
    for path, hint in zip(LISTS, said, strict=True):
        assert hint in words(browser.get(path))
    for solver, hint in [("client", "on your machine"), ("library", "has not started")]:
        assert hint in words(browser.get("/jobs/" + lab.api().post("runs", json={"solver": solver}).json()["id"]))
    missing = browser.get("/tasks/erf_gelu_encodr")
    assert (missing.status_code, f"did you mean {ERF}?<" in missing.text) == (404, True)


def test_names_sources_and_messages_stay_text_on_every_page(lab):
    timed = {"kernel_quantiles_us": range(40, 61), "baseline_quantiles_us": range(90, 111), "printed": MARKUP}
    job = lab.establish(MARKUP, ERF, 2, f"</textarea>{MARKUP}", message=MARKUP, general_problem=MARKUP, **timed)
    complaint = Diagnostic(file="kernel.cpp", line=1, message=MARKUP, notes=[MARKUP])
    failed = lab.judge(MARKUP, ERF, status="compile_error", diagnostics=[complaint])
    first, second = (lab.run(MARKUP, {ERF: [1, None, 2]}) for _ in range(2))
    lab.score()
    browser = lab.browser(MARKUP)
    paths = [*LISTS, f"/jobs/{job}", f"/jobs/{failed}", f"/tasks/{ERF}?from={job}", f"/runs/{first}"]
    paths += [f"/runs/{first}/tasks/{ERF}", f"/compare?run={first}&run={second}", f"/sign-in?next={MARKUP}"]
    paths += [f"/?by={by}&category=unary" for by in ("fast_0.5", "fast_1.5", "geomean", "limit", "fcr", "csr", "cost")]
    for path in paths:
        page = browser.get(path)
        assert (page.status_code, "&lt;img src=x" in page.text, "<img src=x" in page.text) == (200, True, False), path
        assert "script-src 'self';" in page.headers["Content-Security-Policy"]
    assert "<img src=x" not in browser.get(f"/jobs/{MARKUP}").text


def test_a_jobs_page_shows_the_mismatch_or_both_distributions_and_says_when_a_timing_was_noisy(lab):
    wrong = Mismatch(
        output=0, index=(1, 2), got=float("nan"), want=0.5, allowed=1e-4, wrong=1200, unwritten=0, size=4096
    )
    timed = {"kernel_quantiles_us": range(40, 61), "baseline_quantiles_us": range(90, 111), "noisy": True}
    browser = lab.browser("red")
    shown = words(browser.get("/jobs/" + lab.judge("red", ERF, status="wrong_result", mismatch=wrong)))
    assert "worst at [1, 2] Got nan Wanted 0.5 ± 0.0001 Wrong elements 1,200 of 4,096" in shown
    page = browser.get("/jobs/" + lab.judge("red", ERF, 2, **timed))
    assert "This kernel 40.0 us 41.0 us 50.0 us 59.0 us 60.0 us" in words(page)
    assert (page.text.count('class="line series-'), "timing is noisy" in page.text) == (2, True)


def test_a_long_kernel_is_cut_but_keeps_the_lines_that_have_errors():
    kernel = Kernel(files={"a.hpp": "one\f\r\ntwo\n", "b.cpp": "x\n" * 9000})
    complaints = [Diagnostic(file="b.cpp", line=8000, message="b"), Diagnostic(file="a.hpp", line=2, message="a")]
    source, header = listings(kernel, complaints)
    assert (source.lines[-1].number, source.left_out) == (8000, 5999)
    assert [(line.text, line.diagnostics) for line in header.lines] == [("two", complaints[1:])]


def test_a_runs_pages_show_its_cost_each_steps_plan_and_diff_and_who_wins_side_by_side(lab):
    first, second = lab.run("red", {ERF: [1, 3], EXP: [2]}), lab.run("red", {ERF: [1], EXP: [2]}, model="small")
    browser = lab.browser("red")
    assert re.search(
        r"2 of 2 tasks finished .* Cost \$3.00 .* Speedup by iteration", words(browser.get(f"/runs/{first}"))
    )
    assert re.search("Unroll .* -int step_1; [+]int step_2;", words(browser.get(f"/runs/{first}/tasks/{ERF}")))
    both = words(browser.get("/compare", params={"run": [first, second]}))
    assert f"{first[:8]} is faster 1 Ties 1 {second[:8]} is faster 0" in both
    assert browser.get("/compare", params={"run": first}).status_code == 422


def test_the_devices_page_shows_vitals_the_queue_and_only_ones_own_job(lab):
    running, _ = lab.submit("red"), lab.submit("red", EXP)
    with lab.database.write() as tx:
        tx.get_one(DeviceRow, "host@lab").description = DEVICE.model_copy(
            update={"system": "android"}
        ).model_dump_json()
        record_vitals(tx, "host@lab", {"cpu_celsius": 41.2, "battery_percent": 83, "battery_celsius": 30})
        job = tx.scalar(transitions.locked(JobRow.id == running))
        job.state, job.stage, job.device = "running", "device", "host@lab"
    ours, theirs = (words(lab.browser(team).get("/devices")) for team in ("red", "blue"))
    assert f"CPU 41°C Battery 83% 30°C Queue 1 Running {ERF}" in ours
    assert ("Queue 1 Running another team's job" in theirs, ERF in theirs, EXP in theirs) == (True, False, False)
