import pytest

from mkb.cli.main import app
from mkb.optimize import flow
from mkb.optimize.track import LocalTrack
from mkb.optimize.tuned import Workshop
from tests.optimize.models import phases


@pytest.fixture
def optimize(monkeypatch, capsys):
    """The command, in this process and with no time spent on making stock MNN's settings precise. Gives its output."""
    monkeypatch.setattr(flow, "_SURVEY_S", 0)

    def run(*arguments):
        app(["optimize", *map(str, arguments)], standalone_mode=False)
        return capsys.readouterr().out

    return run


@pytest.fixture(scope="session")
def track(home):
    return LocalTrack(target="host", isa="engine", threads=1, timeout=10, allow_unsandboxed=False)


@pytest.fixture(scope="session")
def workshop(home):
    return Workshop(allow_unsandboxed=False)


@pytest.fixture(scope="session")
def phases_file(tmp_path_factory):
    return phases(tmp_path_factory.mktemp("models") / "phases.onnx")
