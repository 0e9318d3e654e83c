import os
import resource
import subprocess
import sys

import pytest

from mkb.system.files import replacing, write_file
from tests.support import MKB, RELU_TASK, mkb, relu_source


def on_a_small_disk(folder, code):
    """Runs Python in `folder`, on a file system of 2 MiB that no other process sees."""
    private = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*private, "true"], check=False).returncode:
        pytest.skip("needs a private mount namespace")
    script = 'mount -t tmpfs -o size=2m small "$0" && cd "$0" && MKB_HOME="$0" exec "$@"'
    command = [*private, "sh", "-c", script, folder, sys.executable, "-c", f"from pathlib import Path\n{code}"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def test_a_full_disk_leaves_every_old_file_and_is_named(tmp_path):
    code = """
from mkb.cli.saving import save_all
files = [Path("a"), Path("b")]
save_all(dict.fromkeys(files, b"old"), force=True)
try:
    save_all(dict(zip(files, [b"new", bytes(3 << 20)])), force=True)
except OSError as error:
    print(error.filename, error.strerror)
print(*(path.read_text() for path in Path().iterdir()))
"""
    assert on_a_small_disk(tmp_path, code) == ["b No space left on device", "old old"]


def test_what_a_program_cut_short_on_a_full_disk_is_not_cached(tmp_path):
    code = """
import subprocess
from mkb.errors import Fault
from mkb.system.home import cached
def make(size):
    return lambda folder: subprocess.run(f"head -c {size} /dev/zero >output", shell=True, cwd=folder)
try:
    cached("kind", "a", make("3M"))
except Fault as fault:
    print(fault.code)
print((cached("kind", "a", make(5)) / "output").stat().st_size)
"""
    assert on_a_small_disk(tmp_path, code) == ["disk_full", "5"]


def test_a_folder_is_replaced_whole_and_a_killed_writers_draft_goes(tmp_path):
    write_file(tmp_path / "model/old", "old")
    write_file(tmp_path / ".model.99999999-ab.draft/half", "")

    with replacing(tmp_path / "model") as draft:
        write_file(draft / "new", "new")
        assert (tmp_path / "model/old").exists()

    assert sorted(path.name for path in tmp_path.rglob("*")) == ["model", "new"]


def test_a_file_keeps_its_permissions_and_a_pipe_stays_a_pipe(tmp_path):
    (tmp_path / "private").touch(0o600)
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        for name in ("private", "pipe"):
            write_file(tmp_path / name, "é")
        assert reader.read() == "é".encode()
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


def test_a_report_that_finds_no_room_leaves_the_old_one(tmp_path):
    mkb("run", "--solver", "library", "--tasks", RELU_TASK, "--out", "run", cwd=tmp_path)
    (tmp_path / "page.html").write_text("old")

    result = subprocess.run(
        [MKB, "report", "run", "--html", "page.html"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        capture_output=True,
        text=True,
    )

    assert (result.returncode, (tmp_path / "page.html").read_text()) == (2, "old")
    assert "page.html: File too large; free some room" in result.stderr


@pytest.mark.parametrize("arguments", [["eval", RELU_TASK, "k.cpp", "--json"], ["eval", "--json"], ["--version"]])
def test_a_full_standard_output_exits_2_and_is_named(tmp_path, arguments):
    (tmp_path / "k.cpp").write_text(relu_source())
    with open("/dev/full", "w") as full:  # noqa: PTH123
        result = subprocess.run([MKB, *arguments], cwd=tmp_path, stdout=full, stderr=subprocess.PIPE, text=True)
        both = subprocess.run([MKB, "eval", "--json"], stdout=full, stderr=full)

    assert (result.returncode, both.returncode) == (2, 2)
    assert "error: standard output (/dev/full): No space left on device" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_reader_that_has_left_is_no_verdict():
    read_end, write_end = os.pipe()
    os.close(read_end)
    result = subprocess.run([MKB, "--version"], stdout=write_end, stderr=subprocess.PIPE)
    os.close(write_end)

    assert (result.returncode, result.stderr) == (2, b"")
