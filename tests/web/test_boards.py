"""The rules of the leaderboards, through the REST routes."""

import csv
import io
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select, update

from mkb import Kernel, MkbError
from mkb.farm.accounts import teams
from mkb.farm.boards.tables import BestRow
from mkb.farm.queue import transitions
from mkb.farm.storage import content
from mkb.farm.storage.prune import prune
from mkb.farm.storage.tables import DeviceRow, JobRow, RunLogRow
from mkb.kernels.copies import is_from_library
from mkb.kernels.library import library_kernel
from mkb.tasks import catalog
from tests.support import ROOT, relu_kernel, relu_task
from tests.web.lab import CONDITIONS, ERF, EXP, SOFTMAX, evaluation

WHOLE = len(catalog.listings())


def records(board):
    return [(record["task"], record["team"], record["speedup"], record["tied"]) for record in board["records"]]


def places(contestants):
    return [(each["model"] or each["team"], each["rank"], each["tied"]) for each in contestants]


def test_a_record_stands_only_at_the_figure_of_a_second_measurement_with_a_fresh_seed(any_lab):
    lab = any_lab
    job = lab.finish(lab.submit(seed=7, threads=1, timeout=33), evaluation(ERF, 9))
    before = lab.board()
    assert (before["records"], before["rechecks"]) == ([], 1)
    assert (before["teams"][0]["scores"]["csr"], before["teams"][0]["scores"]["fcr"]) == (1 / WHOLE, 0)

    (recheck,) = lab.rechecks()
    assert lab.seed_of(recheck) != 7
    assert lab.api().get(f"jobs/{recheck}").json()["recheck_of"] == job
    assert lab.api().get(f"jobs/{recheck}/kernel").json() == lab.api().get(f"jobs/{job}/kernel").json()
    assert [each["id"] for each in lab.api().get("jobs").json()["jobs"]] == [job]
    assert len(lab.api().get("jobs", params={"rechecks": True}).json()["jobs"]) == 2
    lab.finish(recheck, evaluation(ERF, 2))

    after = lab.board()
    assert (records(after), after["rechecks"]) == ([(ERF, "red", 2, False)], 0)
    lab.judge("red", ERF, 9)
    assert lab.rechecks() == []  # The same kernel gets no second chance of a lucky timing.


def test_a_kernel_that_is_wrong_on_any_seed_does_not_stand(lab):
    lab.establish("red", ERF, 2, "int honest;")
    lab.judge("red", ERF, 50, "int memorised = 1;")
    lab.finish(*lab.rechecks(), evaluation(ERF, status="wrong_result"))
    assert (records(lab.board()), lab.rechecks()) == ([(ERF, "red", 2, False)], [])

    lab.judge("red", ERF, source="int honest;", status="wrong_result")
    assert records(lab.board()) == []


def test_only_the_best_claim_that_is_clearly_faster_is_measured_again(lab):
    lab.establish("red", ERF, 2)
    lab.judge("red", ERF, 2.01, "int same = 2;")
    assert lab.rechecks() == []
    _, best = lab.judge("red", ERF, 3, "int good = 3;"), lab.judge("red", ERF, 4, "int best = 4;")
    (recheck,) = lab.rechecks()
    lab.judge("red", ERF, 3.5, "int later = 5;")
    assert (lab.rechecks(), lab.api().get(f"jobs/{recheck}").json()["recheck_of"]) == ([recheck], best)
    lab.finish(recheck, evaluation(ERF, 3.9))
    assert records(lab.board()) == [(ERF, "red", 2, False)]
    lab.finish(*lab.rechecks(), evaluation(ERF, 3.8))  # The figure is from a recheck that did not choose the kernel.
    assert (lab.rechecks(), records(lab.board())) == ([], [(ERF, "red", 3.8, False)])


def test_a_noisy_figure_is_marked_is_taken_once_more_and_no_more(lab):
    lab.establish("red", ERF, 3, noisy=True)
    assert (lab.board()["records"][0]["noisy"], lab.board()["teams"][0]["scores"]["noisy"]) == (True, 1)
    lab.finish(*lab.rechecks(), evaluation(ERF, 5, noisy=True))
    assert lab.rechecks() == []
    lab.judge("red", ERF, 9)
    assert lab.rechecks() == []
    assert [(record["speedup"], record["noisy"]) for record in lab.board()["records"]] == [(5, True)]


def test_a_recheck_waits_for_its_device_and_is_tried_again_after_faults_but_not_for_ever(lab):
    with lab.database.write() as tx:
        tx.execute(update(DeviceRow).values(online_until=0))
    lab.judge("red", ERF, 2)
    assert (lab.rechecks(), lab.board()["rechecks"]) == ([], 1)
    with lab.database.write() as tx:
        tx.execute(update(DeviceRow).values(online_until=1e12))
        tx.execute(update(BestRow).values(look_at=0))
    for _ in range(3):
        (recheck,) = lab.rechecks()
        with lab.database.write() as tx:
            transitions.fail(tx, tx.scalar(select(JobRow).where(JobRow.id == recheck)), MkbError("device_lost", "gone"))
    assert (lab.rechecks(), lab.board()["rechecks"], lab.board()["records"]) == ([], 0, [])


def test_a_recheck_takes_no_place_in_its_teams_queue(lab):
    lab.judge("red", ERF, 2)
    with lab.database.write() as tx:
        teams.team_named(tx, "red").queued_jobs = 1
    assert len(lab.rechecks()) == 1
    assert lab.submit()


def test_each_set_of_conditions_has_its_board_and_emulators_uploads_and_self_checks_have_none(lab):
    for change in ({"threads": 2}, {"threads": 2}, {"compiler": "clang"}, {"emulated": True, "timing": "none"}):
        lab.judge("red", ERF, 2, conditions=CONDITIONS.model_copy(update=change))
    lab.judge("checker", ERF, 2)
    with lab.database.write() as tx:
        teams.team_named(tx, "checker").name = teams.CHECKER
        named_alike = content.Upload.of(relu_task().model_copy(update={"id": ERF}))
        upload = content.put_task(tx, teams.team_named(tx, "red").id, named_alike)
    lab.finish(lab.submit(task=upload.id), evaluation(ERF, 2))
    lab.run("red", {upload.id: [9]})
    lab.score()

    boards = lab.api().get("leaderboards").json()

    found = [(each["conditions"]["threads"], each["conditions"]["compiler"], each["evaluations"]) for each in boards]
    assert found == [(2, "gcc 12", 2), (1, "clang", 1)]


def test_the_mnn_forms_board_has_no_portable_kernel_that_ran_through_the_adapter(lab):
    in_mnn = CONDITIONS.model_copy(update={"form": "mnn"})
    portable, atomic = relu_kernel(), Kernel.from_source("REGISTER_CPU_OP_CREATOR(Creator, OpType_UnaryOp);")
    adapted = lab.judge("red", ERF, 9, dict(portable.files), conditions=in_mnn)
    lab.run("red", {ERF: [9]}, kernel=portable, conditions=in_mnn)
    assert (lab.rechecks(), lab.api().get("leaderboards").json()) == ([], [])
    assert "in the kernel's own form" in lab.browser("red").get(f"/jobs/{adapted}").text

    lab.judge("blue", ERF, 2, dict(atomic.files), conditions=in_mnn)
    lab.run("blue", {ERF: [2]}, kernel=atomic, conditions=in_mnn)
    board = lab.board()
    assert (board["board"]["conditions"]["form"], board["board"]["evaluations"]) == ("mnn", 1)
    assert [each["team"] for each in board["teams"] + board["solvers"]] == ["blue", "blue"]


def test_teams_can_be_ranked_by_their_share_of_the_limit(lab):
    for team, speedup, share in [("red", 3, 0.3), ("blue", 2, 0.8), ("grey", 1, None)]:
        lab.establish(team, ERF, speedup, share_of_limit=share)

    board = lab.board(by="limit")

    assert places(board["teams"]) == [("blue", 1, False), ("red", 2, False), ("grey", None, False)]
    assert [record["share_of_limit"] for record in board["records"]] == [0.3]


def test_overlapping_intervals_are_ties(any_lab):
    lab = any_lab
    for team, speedup, spread in [("red", 2, 0.05), ("blue", 2.1, 0.05), ("green", 1.2, 0.01), ("grey", 0.7, 0.01)]:
        lab.establish(team, ERF, speedup, spread=spread)
    lab.judge("white", ERF, status="compile_error")

    assert records(lab.board()) == [(ERF, "blue", 2.1, True), (ERF, "red", 2, True)]
    by_mean = [("blue", 1, True), ("red", 1, True), ("green", 3, False), ("grey", 4, False), ("white", None, False)]
    assert places(lab.board(by="geomean")["teams"]) == by_mean
    assert [rank for _, rank, _ in places(lab.board(by="fast_1.0")["teams"])] == [1, 1, 1, 4, 4]
    assert places(lab.board(by="csr")["teams"])[-1] == ("white", 5, False)

    lab.establish("green", ERF, 5, "int b = 6;")
    assert records(lab.board()) == [(ERF, "green", 5, False)]


def test_an_interval_that_straddles_p_is_no_win_and_no_clear_loss(lab):
    lab.establish("red", ERF, 2)
    lab.establish("blue", ERF, 1.02, spread=0.05)
    board = lab.board()
    assert places(board["teams"]) == [("red", 1, True), ("blue", 1, True)]
    assert board["teams"][1]["scores"]["fast_p"]["1.0"] == 0


def test_without_a_baseline_the_shortest_time_holds_the_record(lab):
    lab.establish("red", ERF, None, kernel_us=50)
    lab.establish("blue", ERF, None, kernel_us=40)
    lab.establish("red", ERF, None, "int b = 6;", kernel_us=30)
    board = lab.board()
    assert records(board) == [(ERF, "red", None, False)]
    assert (board["teams"][0]["scores"]["fcr"], board["teams"][0]["scores"]["fast_p"]["0.5"]) == (1 / WHOLE, 0)


def test_a_partial_run_is_scored_over_the_whole_catalog_by_the_definitions_of_its_report(any_lab):
    lab = any_lab
    run = lab.run("red", {ERF: [None, 4], EXP: [0.7], SOFTMAX: [None]}, iterations=2)
    report = lab.api().get(f"runs/{run}/report").json()

    (entry,) = lab.board()["solvers"]

    scores = entry["scores"]
    assert (entry["model"], entry["solver"], entry["cost_usd"], entry["run"]) == ("big", "moka, 2 iterations", 4, run)
    assert (scores["tasks"], scores["attempted"], scores["fcr"]) == (WHOLE, 3, 2 / WHOLE)
    assert scores["geomean_speedup"] == pytest.approx(report["geomean_speedup"])
    ours, its = ([each["csr"], each["fcr"], *each["fast_p"].values()] for each in (scores, report))
    assert [share * WHOLE for share in ours] == pytest.approx([share * 3 for share in its])
    assert lab.board("blue")["solvers"][0]["run"] is None
    within = lab.board(category="activation")["solvers"][0]["scores"]
    assert within == entry["categories"]["activation"] != scores
    assert lab.board(category="activaton")["error"]["message"].endswith("did you mean activation?")


def test_each_pair_has_its_best_run_and_a_team_pays_for_each_reply_once(any_lab):
    lab = any_lab
    first = lab.run("red", {ERF: [2], EXP: [0.5]})
    resumed = lab.run("red", {ERF: [2], EXP: [0.5, 3]}, resumes=first)
    lab.run("red", {ERF: [2]})
    lab.run("red", {ERF: [2]}, model="small", usd=0.25)
    lab.run("blue", {ERF: [2]}, model="small", solver="oneshot", usd=None)
    lab.judge("red", ERF, 2), lab.judge("blue", ERF, 2)

    board = lab.board(by="cost")

    assert [(each["model"], each["cost_usd"], each["rank"]) for each in board["solvers"]] == [
        ("small", 0.25, 1),
        ("big", 3, 2),
        ("small", None, None),
    ]
    assert board["solvers"][1]["run"] == resumed
    assert [(each["team"], each["cost_usd"]) for each in board["teams"]] == [("red", 4.25), ("blue", None)]


def test_a_run_counts_only_what_was_measured_under_its_boards_conditions(lab):
    lab.run("red", {ERF: [2], EXP: [3]})
    with lab.database.write() as tx:
        upgraded = func.replace(RunLogRow.entry, CONDITIONS.mnn, "9.9.9")
        tx.execute(update(RunLogRow).where(RunLogRow.task == EXP).values(entry=upgraded))
    scores = lab.board()["solvers"][0]["scores"]
    assert (scores["attempted"], scores["geomean_speedup"]) == (1, pytest.approx(2))


def test_a_clients_run_cannot_put_a_models_name_on_the_board(lab):
    lab.run("red", {ERF: [9]}, solver="client", model="big")
    lab.judge("red", ERF, 9)
    assert lab.board()["solvers"] == []


def disguised(kernel):
    """In one file, with other names and no comments."""
    text = re.sub(r'//.*|#include ".*', "", "\n".join(kernel.files.values()))
    return re.sub(r"\b(count|size|x|y|n|i|Vec|load|store)\b", r"my_\1", text).replace("  ", "\t")


def test_library_kernels_and_their_copies_are_marked_on_the_board(lab):
    original = library_kernel("Softmax")
    lab.establish("red", SOFTMAX, 2, disguised(original))
    lab.establish("blue", SOFTMAX, 2, relu_kernel().files["kernel.cpp"])
    lab.run("red", {SOFTMAX: [2]}, solver="library", model=None, kernel=original)
    board = lab.board()
    assert {record["team"]: record["library"] for record in board["records"]} == {"red": True, "blue": False}
    assert {each["team"]: each["scores"]["library"] for each in board["teams"]} == {"red": 1, "blue": 0}
    assert board["solvers"][0]["scores"]["library"] == 1


def test_a_copy_is_known_when_padded_or_cut_and_independent_kernels_are_not_taken_for_one():
    copy = disguised(library_kernel("Softmax"))
    padding = "".join(f"int pad_{n} = {n} * {n + 1};\n" for n in range(20_000))
    assert is_from_library(Kernel.from_source(padding + copy), SOFTMAX)
    assert is_from_library(Kernel.from_source(copy[: len(copy) // 3]), SOFTMAX)
    assert not is_from_library(Kernel.from_source("/* " * 300_000), SOFTMAX)
    plain = [path for path in (ROOT / "benchmarks/plain").glob("*.cpp") if path.stem in catalog.listings()]
    assert plain
    assert [path.stem for path in plain if is_from_library(Kernel.load(path), path.stem)] == []


def test_other_teams_see_the_figures_and_reach_the_job_once_it_is_published(lab):
    job = lab.establish("red", ERF, 2)
    assert lab.board("blue")["records"][0]["job"] is None
    lab.api("red").put(f"jobs/{job}/publication")
    (record,) = lab.board("blue")["records"]
    assert lab.api("blue").get(f"jobs/{record['job']}/kernel").json() == {"files": {"kernel.cpp": "int a;"}}


def test_csv_has_the_breakdown_and_the_conditions_and_no_formula(lab):
    lab.establish("=cmd()", ERF, 2)
    board = lab.board()["board"]["id"]

    def sheet(name):
        return list(csv.DictReader(io.StringIO(lab.api().get(f"leaderboards/{board}/{name}.csv").text)))

    overall, *parts = sheet("teams")
    assert (overall["team"], overall["rank"], overall["fast_1.5"]) == ("'=cmd()", "1", str(1 / WHOLE))
    assert [part["category"] for part in parts] == list(catalog.CATEGORIES)
    assert [(row["team"], row["speedup"], row["device"]) for row in sheet("records")] == [
        ("'=cmd()", "2.0", "Test CPU")
    ]
    assert sheet("solvers") == []
    assert lab.api().get("leaderboards/none/teams.csv").json()["error"]["code"] == "unknown_board"


def test_pruning_leaves_the_boards_as_they_are(any_lab):
    lab = any_lab
    lab.establish("red", ERF, 2)
    lab.judge("red", EXP, status="crashed")
    lab.run("red", {ERF: [2]})
    before = lab.board()
    with lab.database.write() as tx:
        assert prune(tx, days=0)["jobs"] == 3
    lab.judge("red", EXP, status="compile_error")
    after = lab.board()
    assert [after[part] for part in ("teams", "solvers", "records")] == [
        before[part] for part in ("teams", "solvers", "records")
    ]


def test_several_scorers_count_and_recheck_each_result_once(any_lab):
    lab = any_lab
    for task in (ERF, EXP, SOFTMAX):
        lab.judge("red", task, 2)
    with ThreadPoolExecutor() as pool:
        for scoring in [pool.submit(lab.score) for _ in range(4)]:
            scoring.result()
    assert (lab.board()["board"]["evaluations"], len(lab.rechecks())) == (3, 3)


def test_a_result_that_cannot_be_read_does_not_hold_up_the_others(lab):
    damaged, run = lab.judge("red", ERF, 2), lab.run("red", {ERF: [2]})
    with lab.database.write() as tx:
        tx.execute(update(JobRow).where(JobRow.id.in_([damaged, run])).values(result="{}", handover="{}"))
    for entry in ("{}", "{"):
        lab.run("red", {ERF: [2]})
        with lab.database.write() as tx:
            tx.execute(update(RunLogRow).values(entry=entry))
        lab.score()
    lab.establish("blue", ERF, 3)
    assert records(lab.board()) == [(ERF, "blue", 3, False)]
