import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest

from mkb import MkbError
from mkb.graphs.lookup import load_tasks
from mkb.tasks import catalog, lock
from mkb.tasks.fixed_output import check_varies
from tests.support import mkb_json
from tests.tasks.writing import make_task


@pytest.fixture(scope="module")
def tasks():
    return load_tasks(catalog.listings())


@pytest.fixture
def suite(tmp_path):
    (tmp_path / "versions").mkdir()
    return catalog.Suite("mine", 1, tmp_path, ())


def test_the_categories_have_the_papers_counts():
    listed = mkb_json("tasks", "list")
    counts = Counter(task["category"] for task in listed)
    assert [counts[category] for category in catalog.CATEGORIES] == [11, 8, 12, 12, 12, 15, 21, 19, 35, 28, 13, 4]
    assert len({task["operator"] for task in listed}) == 100


def test_no_file_hides_a_task_or_misnames_its_operator():
    files = {path.stem: catalog.read(path).entry for path in catalog.ROOT.glob("*/*.yaml")}
    assert all(entry.operator == stem for stem, entry in files.items())
    assert sum(len(entry.tasks) for entry in files.values()) == len(catalog.listings())


def test_every_task_says_what_it_is_and_has_other_shapes(tasks):
    for task in tasks:
        assert task.about
        assert task.catalog_version == catalog.OPERATORS.version
        assert len({case.shapes() for case in (task.case, *task.other_cases)}) >= 3, task.id


def test_every_tasks_output_varies(tasks):
    for task in tasks:
        check_varies(task.case)


def test_no_task_has_changed_under_its_version(tasks):
    assert not lock.changed(tasks, catalog.OPERATORS), "raise the suite's version, then run `python -m mkb.tasks.lock`"


@pytest.mark.sweep
def test_hashes_depend_on_neither_the_process_nor_numpys_vector_code():
    script = (
        "from mkb.graphs import lookup; from mkb.tasks import catalog, lock;"
        "print(lock.changed(lookup.load_tasks(catalog.listings()), catalog.OPERATORS))"
    )
    other = {"PYTHONHASHSEED": "1", "LC_ALL": "C", "NPY_DISABLE_CPU_FEATURES": "X86_V3 AVX2 FMA3 ASIMDHP"}
    result = subprocess.run([sys.executable, "-c", script], env=os.environ | other, capture_output=True, check=True)
    assert result.stdout == b"[]\n"


@pytest.mark.parametrize(
    "change",
    [
        {"x": "X: [9]"},
        {"x": "X: {shape: [8], range: [-1, 1]}"},
        {"x": "X: {shape: [8], edges: [{values: [0]}]}"},
        {"attributes": "alpha: 2"},
        {"more": "other_shapes: [X: [3]]"},
    ],
    ids=["shape", "values", "edges", "attribute", "other shape"],
)
def test_the_lock_notices_any_change_to_a_task(change, suite, tmp_path):
    def task(x="X: [8]", **fields):
        return make_task(tmp_path, "Elu", x, **fields)

    lock.record([task()], suite)
    assert lock.changed([task(more="about: Other words.")], suite) == []
    assert lock.changed([task(**change)], suite) == ["mine"]


def test_the_lock_notices_a_task_that_came_or_went(tasks, suite):
    lock.record(tasks[:2], suite)
    assert lock.changed(tasks[1:3], suite) == sorted([tasks[0].id, tasks[2].id])


def test_a_recorded_version_is_never_overwritten(tasks, suite):
    lock.record(tasks[:2], suite)
    with pytest.raises(MkbError, match=r"raise its version"):
        lock.record(tasks[:3], suite)
    assert lock.changed(tasks[:2], suite) == []


def test_a_new_version_has_to_be_recorded(tasks):
    with pytest.raises(MkbError, match=r"python -m mkb\.tasks\.lock"):
        lock.changed(tasks, replace(catalog.OPERATORS, version=catalog.OPERATORS.version + 1))
