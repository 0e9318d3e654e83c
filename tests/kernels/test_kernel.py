import pytest

from mkb import Kernel, MkbError

SOURCE = "// größer\nint a;\n"


@pytest.mark.parametrize(
    "data",
    [SOURCE.encode("utf-8-sig"), SOURCE.replace("\n", "\r\n").encode(), SOURCE.encode("utf-16")],
    ids=["bom", "crlf", "utf-16"],
)
def test_how_a_file_was_saved_does_not_change_the_kernel(tmp_path, data):
    (tmp_path / "kernel.cpp").write_bytes(data)

    assert Kernel.load(tmp_path / "kernel.cpp").hash == Kernel.from_source(SOURCE).hash


def test_a_file_brings_its_own_headers_and_no_others(tmp_path):
    folder = tmp_path / "kernels"
    (folder / "shared").mkdir(parents=True)
    (tmp_path / "outside.h").write_text("secret")
    (folder / "link.h").symlink_to(tmp_path / "outside.h")
    (folder / "notes.txt").write_text("secret")
    (folder / "unused.h").write_text("")
    (folder / "shared/a.hpp").write_text('#include "b.hpp"')
    (folder / "shared/b.hpp").write_text('#include "a.hpp"')
    names = ["shared/a.hpp", "../outside.h", tmp_path / "outside.h", "link.h", "notes.txt"]
    (folder / "k.cpp").write_text("".join(f'#include "{name}"\n' for name in names))

    assert list(Kernel.load(folder / "k.cpp").files) == ["k.cpp", "shared/a.hpp", "shared/b.hpp"]


def test_a_folder_gives_its_cpp_files_only(tmp_path):
    for name in ("a.cpp", "b.h", "README.md", "._a.cpp"):
        (tmp_path / name).write_text("")

    assert list(Kernel.load(tmp_path).files) == ["a.cpp", "b.h"]


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({"../x.cpp": ""}, "cannot name"),
        ({"/x.cpp": ""}, "cannot name"),
        ({"-o.cpp": ""}, "cannot name"),
        ({"@args.cpp": ""}, "cannot name"),
        ({"a.cpp": "", "a.cpp/b.cpp": ""}, "both a file and a folder"),
        ({"a.h": ""}, "no source file"),
        ({"a.cpp": " " * (2**20 + 1)}, "limit is 1,048,576"),
        ({f"{n}.cpp": "" for n in range(257)}, "limit is 256"),
    ],
)
def test_a_malformed_kernel_is_refused(files, says):
    with pytest.raises(MkbError, match=says):
        Kernel(files=files)


def test_a_binary_file_is_refused(tmp_path):
    (tmp_path / "k.cpp").write_bytes(b"\x7fELF\0\0")

    with pytest.raises(MkbError, match="not a text file"):
        Kernel.load(tmp_path / "k.cpp")
