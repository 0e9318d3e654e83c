import os
import subprocess
import sys

import pytest

from mkb import LocalEvaluator, MkbError
from mkb.system.cache.eviction import PINS_PER_KIND
from mkb.system.home import cached
from tests.support import relu_kernel, relu_task

MIB = 1 << 20


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MKB_HOME", str(tmp_path))
    return tmp_path


def entry(key, size=MIB, mode=0o644):
    def make(folder):
        (folder / "file").write_bytes(b"x" * size)
        (folder / "file").chmod(mode)

    return cached("kind", key, make) / "file"


def in_another_process(code):
    subprocess.run([sys.executable, "-c", f"from mkb.system.home import cached\n{code}"], check=True)


def overwrite_unseen(path):
    before = path.stat()
    path.write_bytes(bytes(before.st_size))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


DAMAGE = {
    "emptied": lambda path: path.write_bytes(b""),
    "removed": lambda path: path.unlink(),
    "zeroed": overwrite_unseen,
    "not executable": lambda path: path.chmod(0o644),
    "of an earlier release": lambda path: (path.write_bytes(b"?"), path.with_name(".complete").write_bytes(b"")),
}


@pytest.mark.parametrize("size", [100, 5 * MIB])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_made_again(own_home, damage, size):
    DAMAGE[damage](entry("a", size, 0o755))

    path = entry("a", size, 0o755)

    assert (path.read_bytes() == b"x" * size, path.stat().st_mode & 0o777) == (True, 0o755)
    cached("kind", "a", lambda _: pytest.fail("a sound entry was made again"))


def test_nothing_is_kept_of_a_failure(own_home):
    def fail(folder):
        (folder / "half").touch()
        raise MkbError("killed", "it was killed")

    with pytest.raises(MkbError):
        cached("kind", "a", fail)

    assert sorted(path.name for path in entry("a").parent.iterdir()) == [".complete", "file"]


def test_the_longest_unused_entries_go_but_none_that_is_in_use(own_home, monkeypatch):
    monkeypatch.setenv("MKB_CACHE_GIB", str(3.5 / 1024))
    in_use = entry("oldest")
    make = "lambda folder: (folder / 'file').write_bytes(bytes(1 << 20))"

    for keys in ("aba", "c"):
        in_another_process(f"import time\nfor key in {keys!r}: time.sleep(0.02); cached('kind', key, {make})")

    assert sorted(path.parent.name for path in in_use.parents[1].glob("*/file")) == ["a", "c", "oldest"]


def test_small_entries_add_up_to_a_trimming(own_home, monkeypatch):
    monkeypatch.setenv("MKB_CACHE_GIB", str(1 / 1024))
    in_another_process("cached('kind', 'old', lambda folder: (folder / 'file').write_bytes(bytes(1000 << 10)))")
    old = entry("first", 10).parents[1] / "old"
    assert old.exists()

    for number in range(8):
        entry(str(number), 10)

    assert not old.exists()


def test_a_long_lived_process_lets_go_of_data_but_not_of_programs(own_home, monkeypatch):
    monkeypatch.setenv("MKB_CACHE_GIB", "0")
    program = entry("program", 10, 0o755)

    data = [entry(str(number), 10) for number in range(PINS_PER_KIND + 2)]

    assert program.exists()
    assert [path.exists() for path in data] == [False] * 2 + [True] * PINS_PER_KIND


def test_a_bound_that_is_no_number_is_refused(own_home, monkeypatch):
    monkeypatch.setenv("MKB_CACHE_GIB", "4G")
    with pytest.raises(MkbError, match="MKB_CACHE_GIB is '4G'"):
        entry("a")


def test_an_emptied_cache_costs_neither_the_verdict_nor_the_baseline(own_home, home):
    (own_home / "cache").mkdir()
    for kind in ("programs", "header"):  # Slow to build, and not damaged here.
        (home / "cache" / kind).mkdir(exist_ok=True)
        (own_home / "cache" / kind).symlink_to(home / "cache" / kind)
    LocalEvaluator().evaluate(relu_task(), relu_kernel())
    for path in [*own_home.glob("cache/mnn/*/output"), *own_home.glob("cache/host/*/baseline.so")]:
        path.write_bytes(b"")

    result = LocalEvaluator().evaluate(relu_task(), relu_kernel())

    assert (result.status, result.baseline_problem) == ("correct", None)
    assert result.speedup
