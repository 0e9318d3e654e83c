import pytest

from mkb.optimize.track import LocalTrack
from mkb.optimize.tuned import Workshop
from tests.optimize.models import phases


@pytest.fixture(scope="session")
def track(home):
    return LocalTrack(target="host", threads=1, timeout=10, allow_unsandboxed=False)


@pytest.fixture(scope="session")
def workshop(home):
    return Workshop(allow_unsandboxed=False)


@pytest.fixture(scope="session")
def phases_file(tmp_path_factory):
    return phases(tmp_path_factory.mktemp("models") / "phases.onnx")
