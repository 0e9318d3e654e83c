import signal
import subprocess
import sys

import pytest

from tests.support import processes_in, wait_until

# ONNX Runtime would be busy for days. The shell leaves a grandchild in a session of its own.
PROGRAM = """
import subprocess, sys, numpy, onnx.parser
from concurrent.futures import ThreadPoolExecutor
from mkb.cli.main import app, main
from mkb.system.home import scratch
from mkb.tasks.reference import Session

def pool():
    text = "g (float[1,1,4096,4096] x) => (float[1,1,?,?] y) { y = MaxPool<kernel_shape=[2048,2048]>(x) }"
    session = Session(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 20]> {text}').SerializeToString())
    x = numpy.zeros((1, 1, 4096, 4096), "f")
    with scratch() as folder:
        subprocess.Popen("setsid sleep 9999 & sleep 0.5; echo; wait", shell=True, cwd=folder)
        session.run({"x": x})

@app.command()
def busy(where: str):
    if where == "main":
        pool()
    with ThreadPoolExecutor(1) as threads:
        threads.submit(pool).result()

main()
"""


@pytest.mark.parametrize(("number", "where"), [(signal.SIGINT, "main"), (signal.SIGTERM, "thread")])
def test_a_signal_ends_a_command_inside_onnx_runtime_and_leaves_nothing(tmp_path, monkeypatch, number, where):
    monkeypatch.setenv("MKB_HOME", str(tmp_path))
    with subprocess.Popen(
        [sys.executable, "-c", PROGRAM, "busy", where],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            process.stdout.readline()
            assert processes_in(tmp_path)
            process.send_signal(number)
            wait_until(lambda: process.poll() is not None)
        finally:
            process.kill()

    assert process.returncode == 128 + number
    assert not processes_in(tmp_path)
    assert not list((tmp_path / "scratch").iterdir())
