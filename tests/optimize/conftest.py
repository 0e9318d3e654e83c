import pytest

from mkb.cli.main import app
from mkb.optimize import flow
from tests.optimize.models import phases


@pytest.fixture
def optimize(monkeypatch, capsys):
    """The command, in this process and with no time spent on making stock MNN's settings precise. Gives its output."""
    monkeypatch.setattr(flow, "_STOCK_S", 0)

    def run(*arguments):
        app(["optimize", *map(str, arguments)], standalone_mode=False)
        return capsys.readouterr().out

    return run


@pytest.fixture(scope="session")
def phases_file(tmp_path_factory):
    return phases(tmp_path_factory.mktemp("models") / "phases.onnx")
