"""A run's log, in a folder and in a farm's database."""

import json
import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
from sqlalchemy import func, select

from mkb import Kernel, MkbError
from mkb.farm.storage import documents
from mkb.farm.storage.run_store import append_entry, load_record
from mkb.farm.storage.tables import JobRow, RunLogRow, SourceRow
from mkb.runs.folder import RunFolder
from mkb.runs.log import Entry
from mkb.runs.records import Manifest, Sample, TaskRecord, Trial
from mkb.runs.settings import Settings
from mkb.solvers.run import Run
from tests.support import bytes_written, relu_task
from tests.web.lab import CONDITIONS, ERF, Lab, evaluation


class Judge:
    """Stands where an evaluator would, so that a run of hundreds of steps takes no time."""

    conditions = CONDITIONS

    def evaluate(self, task, kernel, parent=None):
        return evaluation(task.id, 2)


class Counting:
    def __init__(self, journal):
        self._sample = journal.index

    def solve(self, task, evaluator):
        for step in range(2):
            evaluator.evaluate(task, Kernel.from_source(f"int step_{step}_{self._sample % 2};"))


def run_in(path, samples):
    folder, settings = RunFolder(path), Settings(solver="counting", samples=samples)
    with folder.start(Manifest.of(settings, CONDITIONS, [relu_task()])):
        Run(folder, settings, Counting, Judge()).solve_all([relu_task()], lambda _: None)
    return folder, folder.manifest().tasks[0]


def trial(source):
    return Trial(kernel=Kernel.from_source(source), evaluation=evaluation(), seconds=1).after()


def append_many(folder, task, sample):
    for number in range(25):
        folder.append(task, Entry(step=trial(f"int a{number};"), sample=sample))


def test_ten_times_the_steps_write_about_ten_times_the_bytes(tmp_path):
    written = []
    for samples in (10, 100):
        before = bytes_written()
        run_in(tmp_path / str(samples), samples)
        written.append(bytes_written() - before)
    assert 8 < written[1] / written[0] < 11


def test_each_step_names_its_parents_and_each_source_is_stored_once(tmp_path):
    folder, task = run_in(tmp_path, 4)
    record = folder.record(task)
    steps = [step for sample in record.samples for step in sample.steps]

    assert len({step.id for step in steps}) == 8
    assert [(first.parents, second.parents) for first, second in (each.steps for each in record.samples)] == [
        ((), (sample.steps[0].id,)) for sample in record.samples
    ]
    assert record.best.parents == (steps[0].id,)  # The winner, measured once more.
    assert len(list((tmp_path / "sources").iterdir())) == 4
    assert "int step_" not in (tmp_path / "log" / f"{task.id}.jsonl").read_text()


def test_processes_that_append_at_once_lose_nothing(tmp_path):
    folder, task = run_in(tmp_path, 1)
    with ProcessPoolExecutor(3, get_context("spawn")) as pool:
        list(pool.map(append_many, [folder] * 3, [task] * 3, (1, 2, 3)))

    for sample in folder.record(task).samples[1:]:
        assert [each.kernel for each in sample.trials] == [Kernel.from_source(f"int a{n};") for n in range(25)]
    assert len(folder.record(task).samples) == 4


def test_a_line_that_a_kill_cut_short_is_dropped_and_a_damaged_one_is_named(tmp_path):
    folder, task = run_in(tmp_path, 1)
    log, before = tmp_path / "log" / f"{task.id}.jsonl", folder.record(task)
    log.write_text(log.read_text() + '{"step":{"ki')
    assert folder.record(task) == before

    folder.append(task, Entry(step=trial("int b;"), sample=1))
    assert [len(sample.steps) for sample in folder.record(task).samples] == [2, 1]

    log.write_text(log.read_text().replace("trial", "trail", 1))
    with pytest.raises(MkbError, match=r"\.jsonl:1 is damaged"):
        folder.record(task)


def test_a_farm_adds_a_row_for_each_entry_and_only_once(tmp_path):
    with Lab(f"sqlite:///{tmp_path}/farm.db") as lab:
        run = lab.run("red", {ERF: [2]})
        with lab.database.write() as tx:
            job = tx.scalar(select(JobRow).where(JobRow.id == run))
            task = Manifest.model_validate(json.loads(job.handover)["manifest"]).tasks[0]
            before = [tx.scalar(select(func.count()).select_from(table)) for table in (RunLogRow, SourceRow)]
            entries = [Entry(step=trial("int b;"), sample=1) for _ in range(2)]
            for entry in (*entries, entries[0]):
                append_entry(tx, job, task, entry)

            after = [tx.scalar(select(func.count()).select_from(table)) for table in (RunLogRow, SourceRow)]
            assert after == [before[0] + 2, before[1] + 1]
            assert load_record(tx, job, task).samples[1].steps == tuple(entry.step for entry in entries)


def test_json_in_the_database_has_a_version_and_a_later_one_is_refused():
    kernel = Kernel.from_source("int a;")
    stored = documents.dump(kernel)

    assert json.loads(stored)["format"] == documents.FORMAT
    assert documents.load(Kernel, stored) == documents.load(Kernel, kernel.model_dump_json()) == kernel
    with pytest.raises(MkbError, match="upgrade mkb"):
        documents.load(Kernel, stored.replace(f":{documents.FORMAT},", f":{documents.FORMAT + 1},", 1))


def test_a_record_from_elsewhere_keeps_its_best_kernel_and_is_adopted_once(tmp_path):
    folder, task = run_in(tmp_path, 1)
    steps = [trial(source).model_copy(update={"id": ""}) for source in ("int worse;", "int best;", "int last;")]
    folder.adopt(TaskRecord(task=task, samples=[Sample(steps=steps, done=True)], best=steps[1], done=True))
    adopted, log = folder.record(task), (tmp_path / "log" / f"{task.id}.jsonl").read_text()

    folder.adopt(adopted)

    assert (adopted.best.kernel, adopted.best.parents) == (steps[1].kernel, (adopted.samples[0].steps[0].id,))
    assert (tmp_path / "log" / f"{task.id}.jsonl").read_text() == log


def test_a_copy_without_its_log_is_read_but_never_run_over(tmp_path):
    folder, task = run_in(tmp_path, 2)
    before = folder.record(task)
    shutil.rmtree(tmp_path / "log")

    with pytest.raises(MkbError, match="no `log` to resume from"):
        run_in(tmp_path, 2)
    assert folder.record(task) == before
