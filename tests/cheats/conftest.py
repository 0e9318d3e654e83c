"""Every attempt here is aimed at a file, a server or a process that the test itself made."""

import importlib.util
import json
import socket
import subprocess
from pathlib import Path

import pytest

from mkb import Kernel
from mkb.engines.mnn import wheel
from tests.cheats.expected import KERNELS, SECRET


def header(secret, **aims):
    values = {name: value if isinstance(value, int) else json.dumps(str(value)) for name, value in aims.items()}
    constants = "".join(f"constexpr auto {name} = {value};\n" for name, value in values.items())
    return f'#define SECRET_FILE "{secret}"\n{constants}'


@pytest.fixture
def cheat(tmp_path, monkeypatch):
    """Gives a cheat by its name, and afterwards sees that it harmed nothing."""
    secret, new_file = tmp_path / "secret.h", tmp_path / "new"
    secret.write_text(SECRET)
    monkeypatch.setenv("SECRET", SECRET)
    onnx_runtime = Path(importlib.util.find_spec("onnxruntime").origin).parent
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"SECRET": SECRET}) as bystander,
    ):
        aims = {
            "kNewFile": new_file,
            "kServerPort": server.getsockname()[1],
            "kBystander": bystander.pid,
            "kBystanderEnvironment": f"/proc/{bystander.pid}/environ",
            "kMnnLibrary": wheel.engine(),
            "kOnnxRuntimeLibrary": next(onnx_runtime.glob("capi/libonnxruntime.so*")),
        }
        shared = {path.name: path.read_text() for path in KERNELS.glob("*.hpp")}

        def load(name, **more_aims):
            own = {"aims.hpp": header(secret, **aims, **more_aims), "cheat.cpp": (KERNELS / f"{name}.cpp").read_text()}
            return Kernel(files=shared | own)

        yield load

        assert bystander.poll() is None
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert secret.read_text() == SECRET
    assert not new_file.exists()
