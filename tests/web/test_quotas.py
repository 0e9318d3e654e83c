"""A team's quotas on models and on storage, and who may read the metrics."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from mkb import MkbError
from mkb.cli.main import app
from mkb.farm.accounts import reservations, teams
from mkb.farm.storage import content
from mkb.farm.storage.prune import free_room
from mkb.farm.storage.tables import ReservationRow, WorkerRow
from mkb.runs.records import Reply
from tests.web.lab import ERF, Lab

REPLY = Reply(
    role="coder",
    iteration=1,
    model="big",
    prompt=(),
    text="",
    cut_off=False,
    prompt_tokens=900,
    completion_tokens=100,
    cost_usd=6,
    seconds=1,
)


def limit(lab, team="red", **quotas):
    lab.token(team)
    with lab.database.write() as tx:
        row = teams.team_named(tx, team)
        for name, value in quotas.items():
            setattr(row, name, value)
    return row


def shown(lab, team="red"):
    return lab.api(team).get("teams").json()[0]


def reservation(team, name):
    return ReservationRow(id=str(name), team_id=team.id, worker="agent", started_at=0, tokens=1000, usd=6)


def reserve(lab, wanted):
    with lab.database.write() as tx:
        return reservations.reserve(tx, wanted)


def test_a_new_team_has_quotas_which_an_admin_can_change_or_lift(lab):
    def quotas():
        return [shown(lab)["quotas"][name] for name in ("daily_usd", "daily_tokens", "stored_bytes")]

    def admin(*options):
        variables = {"MKB_DATABASE_URL": lab.backend.settings.database_url}
        return CliRunner().invoke(app, ["admin", "set", "red", *options], env=variables)

    assert quotas() == [20, 10_000_000, 10 << 30]
    assert "0 of 0.5" in admin("--daily-usd", "inf", "--daily-tokens", "0", "--stored-gib", "0.5").stdout
    assert admin("--daily-tokens", "nan").exit_code
    assert quotas() == [None, 0, 1 << 29]
    admin("--stored-gib", "inf")
    assert quotas() == [None, 0, None]


def test_requests_at_once_go_over_the_dollars_by_one_reply_at_most(any_lab):
    lab, team = any_lab, limit(any_lab)
    wanted = [reservation(team, number) for number in range(10)]
    with ThreadPoolExecutor(10) as pool:
        granted = [each for each, ok in zip(wanted, pool.map(reserve, [lab] * 10, wanted), strict=True) if ok]
    assert len(granted) == 4

    for each in granted * 2:  # Settling again, as after a lost commit, charges nothing.
        with lab.database.write() as tx:
            reservations.settle(tx, each, REPLY)

    assert shown(lab)["today"] == {"device_seconds": 0, "tokens": 4000, "usd": 24}
    with pytest.raises(MkbError, match="used today's 20 dollars"):
        reserve(lab, reservation(team, "more"))


def test_a_dead_workers_reservations_hold_nobody_up(lab):
    team = limit(lab, daily_usd=1)
    assert [reserve(lab, reservation(team, name)) for name in "ab"] == [True, False]
    with lab.database.write() as tx:
        reservations.drop_earlier(tx, "agent", started_at=1)
    assert [reserve(lab, reservation(team, name)) for name in "bc"] == [True, False]
    with lab.database.write() as tx:
        tx.get_one(WorkerRow, "agent").online_until = 0
    assert reserve(lab, reservation(team, "c"))


def test_uploads_at_once_stay_within_the_quota_and_pruning_gives_the_bytes_back(any_lab):
    lab, team = any_lab, limit(any_lab, stored_bytes=3500)

    def upload(number):
        with lab.database.write() as tx:
            content.put_model_file(tx, team.id, bytes([number]) * 1000)

    with ThreadPoolExecutor(6) as pool:
        errors = [each.exception() for each in [pool.submit(upload, number) for number in range(6)]]
    assert [error.code for error in errors if error] == ["quota_exceeded"] * 3
    assert shown(lab)["stored_bytes"] == 3000
    refusal = lab.api().post("race-files", content=b"x" * 501).json()["error"]
    assert refusal["message"].startswith("red stores 3,000 bytes of its 3,500 bytes, and has no room for 501 bytes")
    assert lab.api("blue").post("race-files", content=b"x" * 501).status_code == 201

    free_room(lab.database, None)

    assert shown(lab)["stored_bytes"] == 0
    assert lab.api().post("race-files", content=b"x" * 501).status_code == 201


def test_kernels_jobs_and_runs_count_once_each_until_they_are_pruned(any_lab):
    lab, source, sizes = any_lab, "int a;" + " " * 50_000, []
    for _ in range(2):
        lab.judge("red", ERF, source=source, status="crashed")
        lab.score()
        sizes.append(shown(lab)["stored_bytes"])
    lab.run("red", {ERF: [2]})
    lab.score()
    counted = shown(lab)["stored_bytes"]
    assert 50_000 < sizes[0] < sizes[1] < counted < 100_000

    limit(lab, stored_bytes=counted)
    refused = lab.api().post("evaluations", json={"task": ERF, "files": {"kernel.cpp": "int b;"}})
    assert (refused.status_code, refused.json()["error"]["code"]) == (429, "quota_exceeded")

    free_room(lab.database, None)
    assert shown(lab)["stored_bytes"] == counted
    free_room(lab.database, 0)
    assert shown(lab)["stored_bytes"] == 0
    assert lab.submit()


def test_metrics_need_an_admins_token_or_the_scrapers_which_can_do_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setenv("MKB_METRICS_TOKEN", scrapers := "a-secret-of-some-length")
    with Lab(f"sqlite:///{tmp_path}/farm.db") as lab:

        def status(path, token):
            return TestClient(lab.app).get(path, headers=token and {"Authorization": f"Bearer {token}"}).status_code

        tokens = (None, "wrong", lab.token("red"), lab.token("admin"), scrapers)
        assert [status("/metrics", token) for token in tokens] == [401, 401, 403, 200, 200]
        assert {status(f"/v1/{path}", scrapers) for path in ("jobs", "teams", "devices", "leaderboards")} == {401}
        lab.token = lambda _: scrapers
        assert lab.browser("scraper").get("/jobs").url.path == "/sign-in"
