import hashlib
import http.server
import io
import shutil
import stat
import tarfile
import threading
import zipfile
from dataclasses import replace
from functools import partial

import pytest

from mkb.compiler.ndk import NDK, find_ndk
from mkb.engines.mnn.releases import TREE
from mkb.errors import MkbError
from tests.android.kits import make_ndk
from tests.support import mkb_json


@pytest.fixture(autouse=True)
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MKB_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def archive(tmp_path):
    """With links and modes, as the NDK's has."""
    top = make_ndk(tmp_path / "android-ndk", "aarch64")
    with zipfile.ZipFile(tmp_path / "ndk.zip", "w") as bundle:
        for path in filter(lambda path: path.is_file(), top.rglob("*")):
            member = zipfile.ZipInfo(str(path.relative_to(tmp_path)))
            member.external_attr = path.lstat().st_mode << 16
            bundle.writestr(member, str(path.readlink()) if stat.S_ISLNK(path.lstat().st_mode) else path.read_bytes())
    return tmp_path / "ndk.zip"


@pytest.fixture
def maker(tmp_path):
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def make_tree(folder, patch):
    (folder / "include/MNN").mkdir(parents=True)
    numbers = {"MAJOR": 3, "MINOR": 6, "PATCH": patch}
    (folder / "include/MNN/MNNDefine.h").write_text(
        "".join(f"#define MNN_VERSION_{k} {v}\n" for k, v in numbers.items())
    )
    return folder


def install(*arguments, **options):
    answer = mkb_json("toolchain", *arguments, **options)
    return answer["error"] if isinstance(answer, dict) else {kit["name"]: kit for kit in answer}


def test_a_download_is_verified_and_unpacked_with_progress_into_a_working_compiler(archive, maker):
    kit, steps = replace(NDK, origin=f"{maker}/ndk.zip", sha256=hashlib.sha256(archive.read_bytes()).hexdigest()), {}

    assert kit.install(None, lambda step, done, total: steps.update({step: done / total}))

    assert steps == {"downloading": 1, "unpacking": 1}
    assert find_ndk().path.is_symlink()
    assert find_ndk().path.is_relative_to(NDK.folder)


@pytest.mark.parametrize(("name", "code"), [("ndk.zip", "bad_checksum"), ("absent.zip", "download_failed")])
def test_a_bad_download_installs_nothing(archive, maker, name, code):
    with pytest.raises(MkbError) as caught:
        replace(NDK, origin=f"{maker}/{name}").install(None, lambda *_: None)

    assert caught.value.code == code
    assert not NDK.folder.exists()


def test_a_local_archive_must_have_the_checksum_only_if_it_has_the_makers_name(archive):
    named = shutil.copy(archive, archive.with_name("android-ndk-r30-linux.zip"))

    assert install("ndk", "--from", named, status=2)["code"] == "bad_checksum"
    assert install("ndk", "--from", archive)["ndk"]["detail"] == "NDK 30.0.16248370"


def test_a_tree_of_another_version_does_not_replace_the_right_one(tmp_path):
    right = shutil.make_archive(tmp_path / "right", "gztar", make_tree(tmp_path / "top/MNN", 1).parent)
    install("mnn-tree", "--from", right)

    assert "holds MNN 3.6.0" in install("mnn-tree", "--from", make_tree(tmp_path / "old", 0), status=2)["message"]
    assert install()["mnn-tree"]["detail"] == "MNN 3.6.1"


def tar_of_tree(folder, *members):
    """A sound tree, and then each (name, type, target of a link)."""
    with tarfile.open(folder / "tree.tar.gz", "w:gz") as tar:
        tar.add(make_tree(folder / "MNN", 1), "MNN")
        for name, kind, target in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname, member.mode = kind, target, 0o6777
            tar.addfile(member, io.BytesIO())
    return folder / "tree.tar.gz"


def test_a_tree_is_unpacked_without_the_filters_that_python_has_only_from_3_11_4(tmp_path, monkeypatch):
    archive = tar_of_tree(tmp_path)
    for name in ("extract", "extractall"):  # Without a filter, neither is safe.
        monkeypatch.delattr(tarfile.TarFile, name)

    TREE.install(archive, lambda *_: None)

    assert TREE.find() == TREE.folder


@pytest.mark.parametrize("name", ["../../../../escaped", "MNN/../../../../../escaped", "{}/escaped", "MNN/include"])
def test_a_tar_member_with_no_place_in_the_folder_is_refused(tmp_path, name):
    archive = tar_of_tree(tmp_path, (name.format(tmp_path), tarfile.REGTYPE, ""))

    assert install("mnn-tree", "--from", archive, status=2)["code"] == "bad_kit"
    assert not (tmp_path / "escaped").exists()
    assert not TREE.folder.exists()


def test_a_tar_makes_no_links_devices_or_privileged_files(tmp_path):
    members = [
        ("MNN/way", tarfile.SYMTYPE, str(tmp_path)),
        ("MNN/way/escaped", tarfile.REGTYPE, ""),
        ("MNN/hard", tarfile.LNKTYPE, str(tmp_path / "tree.tar.gz")),
        ("MNN/pipe", tarfile.FIFOTYPE, ""),
    ]

    install("mnn-tree", "--from", tar_of_tree(tmp_path, *members))

    assert not (tmp_path / "escaped").exists()
    assert sorted(path.name for path in TREE.folder.iterdir()) == ["include", "way"]
    assert stat.S_IMODE((TREE.folder / "way/escaped").stat().st_mode) == 0o755


def test_what_is_no_kit_is_refused(tmp_path, archive):
    (tmp_path / "page.html").write_text("Not found")

    assert "not a sound zip" in install("ndk", "--from", tmp_path / "page.html", status=2)["message"]
    assert "has no arm64-v8a/libMNN.so" in install("mnn-android", "--from", archive, status=2)["message"]


def test_the_newest_ndk_of_android_studio_is_found_and_an_old_one_refused(tmp_path, monkeypatch):
    folders = [make_ndk(tmp_path / f"Android/Sdk/ndk/{n}", "aarch64", f"{n}.1.1") for n in (26, 27, 100)]

    assert NDK.find() == folders[-1]
    monkeypatch.setenv("ANDROID_NDK_HOME", str(folders[0]))
    with pytest.raises(MkbError, match="not NDK r27 or later"):
        NDK.find()


def test_an_arm_machine_is_told_that_the_ndk_is_not_for_it(tmp_path, monkeypatch):
    folder = make_ndk(tmp_path / "ndk", "aarch64")
    monkeypatch.setenv("ANDROID_NDK_HOME", str(folder))
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    (folder / NDK.landmark).write_bytes(b"\x7fELF of another machine")

    with pytest.raises(MkbError, match="the NDK is for x86-64"):
        find_ndk()
