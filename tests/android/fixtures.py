import platform

import pytest

from mkb.compiler.device import QEMU
from mkb.engines.mnn.releases import ANDROID, wheel_engine
from tests.android.kits import make_real_mnn, shared_ndk
from tests.android.phone import AdbServer, StandInPhone
from tests.support import program


@pytest.fixture(scope="session")
def native_kits(home, tmp_path_factory):
    """They build for this machine's own CPU, so a stand-in phone runs with real seccomp and a real MNN."""
    folder = tmp_path_factory.mktemp("kits")
    ANDROID.install(make_real_mnn(folder / "mnn"), lambda *_: None)
    return shared_ndk(platform.machine())


@pytest.fixture(scope="session")
def arm_kits(home, arm_mnn, tmp_path_factory):
    """The environment in which a stand-in's programs are built for arm64, and its MNN is the makers' Arm build."""
    program("qemu-aarch64")
    folder = tmp_path_factory.mktemp("arm_home")
    (folder / "cache").symlink_to((home / "cache").resolve())
    kit = make_real_mnn(folder / "kits" / ANDROID.name, QEMU)
    # A kernel of the mnn form must link to a library that has MNN's symbols itself.
    (kit / "arm64-v8a/libMNN_Express.so").symlink_to(wheel_engine(QEMU))
    return {"MKB_HOME": str(folder), "ANDROID_NDK_HOME": str(shared_ndk("aarch64"))}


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


@pytest.fixture
def arm_phone(arm_kits, phone, monkeypatch):
    for name, value in arm_kits.items():
        monkeypatch.setenv(name, value)
    return phone
