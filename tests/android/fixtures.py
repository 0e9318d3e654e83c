import platform

import pytest

from mkb.engines.mnn.releases import ANDROID
from tests.android.kits import make_ndk, make_real_mnn
from tests.android.phone import AdbServer, StandInPhone


@pytest.fixture(scope="session")
def native_kits(home, tmp_path_factory):
    """They build for this machine's own CPU, so a stand-in phone runs with real seccomp and a real MNN."""
    folder = tmp_path_factory.mktemp("kits")
    ANDROID.install(make_real_mnn(folder / "mnn"), lambda *_: None)
    return make_ndk(folder / "ndk", platform.machine())


@pytest.fixture
def adb_server(tmp_path, monkeypatch):
    server = AdbServer(tmp_path, monkeypatch)
    yield server
    server.stop()


@pytest.fixture
def new_phone(adb_server, native_kits, tmp_path, monkeypatch):
    monkeypatch.setenv("ANDROID_NDK_HOME", str(native_kits))
    phones = []

    def make(**options):
        phones.append(StandInPhone(tmp_path / f"phone{len(phones)}", adb_server, **options))
        return phones[-1].plug_in()

    yield make
    for phone in phones:
        phone.switch_off()


@pytest.fixture
def phone(new_phone):
    return new_phone()
