import gc
import os
import socket
from contextlib import suppress
from pathlib import Path

import hypothesis
import pytest

from mkb import LocalEvaluator, MkbError
from mkb.compiler.device import QEMU
from mkb.engines.mnn.releases import ARM64, TREE
from mkb.engines.onnxruntime.releases import ARM64 as ARM64_ONNXRUNTIME
from mkb.system.locks import locked
from mkb.targets.sim.qemu import COUNTING_QEMU
from tests.engines.mnn.export.apps import Project


def _installed(kit):
    with suppress(MkbError):
        return kit.find()


NO_TREE = "needs MNN's source tree (mkb toolchain mnn-tree)"
# Now, while MKB_HOME is still the user's.
USERS_TREE = _installed(TREE)
USERS_KITS = {kit.name: _installed(kit) for kit in (ARM64, ARM64_ONNXRUNTIME, COUNTING_QEMU)}

pytest_plugins = ["tests.android.fixtures"]

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[hypothesis.HealthCheck.too_slow]
)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--keep-in", help="a folder that keeps builds and downloads for later runs")


def pytest_configure():
    """Does for the tests' processes what `mkb` does for its own. pytest's workers inherit the variable."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory, pytestconfig):
    """One MKB_HOME for each of pytest's workers, and one cache for them all, so that our own C++ is built once."""
    folder, base = tmp_path_factory.mktemp("home"), tmp_path_factory.getbasetemp()
    shared = pytestconfig.getoption("keep_in") or (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base)
    cache = Path(shared).absolute() / "cache"
    cache.mkdir(parents=True, exist_ok=True)
    (folder / "cache").symlink_to(cache)
    with pytest.MonkeyPatch.context() as patch, socket.socket() as no_adb_server:
        patch.setenv("MKB_HOME", str(folder))
        for name in os.environ:
            if name.endswith("_API_KEY") or (name.startswith(("MKB_", "ANDROID_")) and name != "MKB_HOME"):
                patch.delenv(name)
        no_adb_server.bind(("127.0.0.1", 0))  # So that no test reaches the user's phones.
        patch.setenv("ANDROID_ADB_SERVER_PORT", str(no_adb_server.getsockname()[1]))
        yield folder


@pytest.fixture(scope="session")
def evaluator(home):
    return LocalEvaluator()


def _provide(kit, home):
    """Links a kit into the tests' MKB_HOME: the user's copy, or else one that is downloaded once for all workers."""
    folder = USERS_KITS[kit.name]
    if not folder:
        shared = (home / "cache").resolve().parent
        with locked(shared), pytest.MonkeyPatch.context() as patch:
            patch.setenv("MKB_HOME", str(shared / "downloads"))
            if not _installed(kit):
                kit.install(None, lambda *_: None)
            folder = kit.find()
    (home / "kits").mkdir(exist_ok=True)
    (home / "kits" / kit.name).symlink_to(folder)
    return folder


@pytest.fixture(scope="session")
def arm_mnn(home):
    """MNN's Arm build. It stays for the session, so a test of its absence needs an MKB_HOME of its own."""
    return _provide(ARM64, home)


@pytest.fixture(scope="session")
def arm_onnxruntime(home):
    return _provide(ARM64_ONNXRUNTIME, home)


@pytest.fixture(scope="session")
def counting_qemu(home):
    return _provide(COUNTING_QEMU, home)


@pytest.fixture(scope="session")
def simulator(arm_mnn, counting_qemu):
    return LocalEvaluator(target="sim:cortex-a715")


@pytest.fixture
def mnn_tree(monkeypatch):
    monkeypatch.setenv("MKB_MNN_TREE", str(USERS_TREE or pytest.skip(NO_TREE)))
    return USERS_TREE


@pytest.fixture
def mnn_evaluator(mnn_tree):
    return LocalEvaluator(form="mnn")


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """Builds exports into an app. Most of an export is the same each time, and is compiled once."""
    return Project(tmp_path_factory.mktemp("project"), "host", USERS_TREE or pytest.skip(NO_TREE))


@pytest.fixture(scope="session")
def arm_project(tmp_path_factory, arm_mnn):
    return Project(tmp_path_factory.mktemp("arm_project"), QEMU, USERS_TREE or pytest.skip(NO_TREE))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs all that the tests need but MNN's tree, so there another skip means that something went untested."""
    report = yield
    if report.skipped and os.environ.get("CI") and NO_TREE not in report.longrepr[2]:
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr[2]}"
    return report
