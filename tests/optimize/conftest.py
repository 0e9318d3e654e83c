import pytest

from mkb.cli.main import app
from mkb.kernels import library
from mkb.optimize import flow, trials
from tests.optimize.models import phases


@pytest.fixture
def without_regions(monkeypatch):
    """Leaves only the kernels of single operators, which compile far sooner than the graph kernel."""
    monkeypatch.setattr(library, "GRAPH_OPERATORS", frozenset())


@pytest.fixture
def optimize(monkeypatch, capsys):
    """The command, in this process and with little time spent on making its timings precise. Gives its output."""
    monkeypatch.setattr(flow, "_STOCK_S", 0)
    monkeypatch.setattr(trials, "_FINAL_S", 1)

    def run(*arguments):
        app(["optimize", "--tune-seconds", "0", *map(str, arguments)], standalone_mode=False)
        return capsys.readouterr().out

    return run


@pytest.fixture(scope="session")
def phases_file(tmp_path_factory):
    return phases(tmp_path_factory.mktemp("models") / "phases.onnx")
