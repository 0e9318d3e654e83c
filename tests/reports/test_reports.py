import csv
import io
import json
import re
import shutil

import pytest

from mkb import Evaluation, Kernel, MkbError
from mkb.judge.evaluation import Conditions
from mkb.reports.axes import TimeAxis
from mkb.reports.csv import render_csv
from mkb.reports.html import render_html
from mkb.reports.tables import comparable_groups
from mkb.runs.folder import RunFolder
from mkb.runs.metrics import pass_at, report_on
from mkb.runs.records import Manifest, Reply, RevisionPlan, Sample, TaskRecord, Trial
from mkb.runs.settings import Settings
from tests.released.comparing import lost
from tests.support import DATA, relu_tasks

CONDITIONS = Conditions(form="portable", device="CPU", threads=1, mnn="3.6.1", compiler="gcc", judge=1)
HOSTILE = "<script>alert(1)</script>"


def trial(status="correct", speedup=None, low=None, source="int a;\n", **more):
    names = {"task": "t", "task_hash": "", "catalog_version": 1, "kernel_hash": "", "target": "host", "seed": 0}
    interval = speedup and (low or speedup, speedup)
    evaluation = Evaluation(
        **names,
        conditions=CONDITIONS,
        status=status,
        message=HOSTILE,
        speedup=speedup,
        speedup_interval=interval,
        **more,
    )
    return Trial(kernel=Kernel.from_source(source), evaluation=evaluation, seconds=1)


def reply(role="coder", iteration=1):
    counts = {"prompt_tokens": 10, "completion_tokens": 5, "cost_usd": 0.5, "seconds": 1}
    return Reply(role=role, iteration=iteration, model=HOSTILE, prompt=(), text="", cut_off=False, **counts)


def report_of(path, steps_by_task, conditions=CONDITIONS, **settings):
    """None stands for a task that a fault has left unfinished, though it has a good kernel."""
    tasks = relu_tasks(len(steps_by_task))
    tasks[0] = tasks[0].model_copy(update={"category": "unary"})
    folder = RunFolder(path)
    with folder.start(Manifest.of(Settings(**{"solver": "oneshot"} | settings), conditions, tasks)):
        for name, steps in zip(folder.manifest().tasks, steps_by_task, strict=True):
            sample = Sample(steps=[trial(speedup=9)] if steps is None else steps, done=True)
            best = sample.trials[-1] if sample.trials else None
            folder.adopt(TaskRecord(task=name, samples=[sample], best=best, done=steps is not None))
    return report_on(folder)


def test_the_metrics_follow_their_definitions(tmp_path):
    trials = [
        trial(speedup=8),
        trial(speedup=2, low=1.5),
        trial(speedup=0.25),
        trial(),
        trial("crashed"),
        trial("compile_error"),
    ]

    report = report_of(tmp_path, [*([each] for each in trials), [], None])

    assert (report.tasks, report.csr, report.fcr) == (8, 5 / 8, 4 / 8)
    assert report.fast_p == {"0.5": 2 / 8, "1.0": 2 / 8, "1.5": 1 / 8}
    assert report.geomean_speedup == pytest.approx(4 ** (1 / 3))
    assert (report.no_baseline, report.incomplete, report.complete) == (1, 1, False)
    assert (report.categories["unary"].tasks, report.categories["unary"].fast_p["1.5"]) == (1, 1)
    assert report.pass_at_k == {"1": 0.5, "5": None, "10": None}


def test_pass_at_k_is_the_unbiased_estimate():
    assert [pass_at(k, samples=5, correct=2) for k in (1, 2, 4)] == pytest.approx([0.4, 0.7, 1])


def test_runs_under_different_conditions_never_share_a_table(tmp_path):
    two_threads = CONDITIONS.model_copy(update={"threads": 2})
    reports = [
        report_of(tmp_path / name, [[trial()]], each)
        for name, each in zip("abc", [CONDITIONS, two_threads, CONDITIONS], strict=True)
    ]
    reports.append(reports[0].model_copy(update={"catalog_version": 2}))

    groups = comparable_groups(reports)

    assert [len(group.reports) for group in groups] == [2, 1, 1]
    assert "2 threads" in groups[1].conditions


def moka_report(path):
    plan = RevisionPlan(role="debugger", iteration=2, base=0, content={"diagnosis": HOSTILE, "steps": ("add b",)})
    steps = [
        reply(),
        trial("compile_error"),
        reply("debugger", 2),
        plan,
        reply("coder", 2),
        trial(speedup=3, source=f"// {HOSTILE}\n"),
    ]
    return report_of(path, [steps], solver="moka", iterations=2, model="=cmd()")


def test_one_shot_best_of_k_and_moka_stand_side_by_side_with_their_cost(tmp_path):
    reports = [report_of(tmp_path / "k", [[reply(), trial(speedup=2)]], samples=5), moka_report(tmp_path / "m")]

    table = comparable_groups(reports)[0].approach_table()

    assert [(row[0], row[3], row[-1]) for row in table.rows] == [
        ("one shot", "100.0%", "$0.50"),
        ("best of 5", "100.0%", "$0.50"),
        ("one shot", "0.0%", "$0.50"),
        ("MoKA, 2 iterations", "100.0%", "$1.50"),
    ]


def test_the_page_has_each_steps_plan_and_diff_loads_nothing_and_keeps_text_as_text(tmp_path):
    page = render_html([moka_report(tmp_path / "m"), report_of(tmp_path / "k", [[trial("crashed")], []])])

    assert "<li>add b</li>" in page
    assert '<span class="removed">-int a;</span>' in page
    assert "<svg" in page
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|src=|href=|url\(|@import", page)


def test_a_noisy_timing_is_called_so(tmp_path):
    steady = trial(speedup=2)
    noisy = steady.model_copy(update={"evaluation": steady.evaluation.model_copy(update={"noisy": True})})

    (group,) = comparable_groups([report_of(tmp_path, [[noisy], [steady]])])

    assert [row[1] for row in group.task_table().rows] == ["correct, noisy", "correct"]
    assert "1 timing was noisy" in group.notes()[0]


@pytest.mark.parametrize(
    ("longest", "labels"),
    [
        (0.9, "0|0.2 us|0.4 us|0.6 us|0.8 us|1 us"),
        (100, "0|50 us|100 us|150 us"),
        (2400, "0|0.5 ms|1 ms|1.5 ms|2 ms|2.5 ms"),
    ],
)
def test_a_time_axis_ends_on_the_next_round_figure(longest, labels):
    assert [label for _, label in TimeAxis.up_to(longest).ticks()] == labels.split("|")


def test_csv_has_a_row_for_each_category_and_no_formula(tmp_path):
    rows = list(csv.DictReader(io.StringIO(render_csv([moka_report(tmp_path)]))))

    assert [(row["category"], row["fast_1.5"], row["threads"]) for row in rows] == [
        ("overall", "1.0", "1"),
        ("unary", "1.0", "1"),
    ]
    assert rows[0]["model"] == "'=cmd()"


@pytest.mark.parametrize(
    ("damage", "says"),
    [
        (lambda text: text[:99], "is damaged.*restore it"),
        (lambda text: text.replace('"schema": 1', '"schema": 7', 1), "format 7"),
    ],
)
def test_a_record_that_cannot_be_read_is_named(tmp_path, damage, says):
    moka_report(tmp_path)
    shutil.rmtree(tmp_path / "log")  # As in format 1.
    path = tmp_path / "tasks/relu_0.json"
    path.write_text(damage(path.read_text()))

    with pytest.raises(MkbError, match=f"relu_0.json.*{says}"):
        report_on(RunFolder(tmp_path))


def test_a_run_stored_in_format_1_opens_whole():
    folder = RunFolder(DATA / "run_of_format_1")

    (record,) = report_on(folder).records

    stored = json.loads((folder.path / "tasks/layernorm_encoder.json").read_text())
    assert lost(stored, record.model_dump(mode="json")) == []


def test_every_form_of_a_report_has_the_mean_share_of_the_limit_where_one_is_known(tmp_path):
    report = report_of(tmp_path, [[trial(speedup=2, share_of_limit=share)] for share in (0.2, 1.8, None)])

    (group,), overall = comparable_groups([report]), next(csv.DictReader(io.StringIO(render_csv([report]))))

    assert report.share_of_limit == float(overall["share_of_limit"]) == pytest.approx(0.6)
    assert [row[-1] for row in group.task_table().rows] == ["20.0%", "180.0%", "-"]
    assert group.metrics_table().rows[-1][-1] == "60.0%"
    assert "Winograd" in group.notes()[-1]
    assert "Of the hardware's limit</dt><dd>60.0%" in render_html([report])


def test_estimates_count_in_the_metrics_and_are_never_shown_as_times(tmp_path):
    conditions = CONDITIONS.model_copy(update={"timing": "estimated"})

    def estimated(cycles):
        figures = {"kernel_cycles": cycles, "baseline_cycles": 6000, "speedup": 6000 / cycles, "conditions": conditions}
        return trial().model_copy(update={"evaluation": trial().evaluation.model_copy(update=figures)})

    reports = [
        report_of(tmp_path / name, [[estimated(12000), estimated(cycles)], [estimated(5990)]], conditions)
        for name, cycles in (("a", 3000), ("b", 5000))
    ]

    (group,), page = comparable_groups(reports), render_html(reports)
    assert reports[0].fast_p == {"0.5": 1, "1.0": 0.5, "1.5": 0.5}
    assert group.head_to_head() == (1, 1, 0)
    assert group.task_table().header[-4:] == [f"estimated {each}" for each in ("kernel", "MNN", "speedup", "of limit")]
    assert group.task_table().rows[0][-4:] == ["3,000 cycles", "6,000 cycles", "2.00x", "-"]
    for words in ("estimated geomean", "Estimated speedup over MNN", "0.50x (estimated) → 2.00x (estimated)"):
        assert words in page
    assert not re.search(r"\d [um]s\b|95%", page.partition("</style>")[2].replace(": 95%", ""))
    assert {row["timing"] for row in csv.DictReader(io.StringIO(render_csv(reports)))} == {"estimated"}
