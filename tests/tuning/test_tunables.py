"""Declaring tunables, and writing values into a kernel's source."""

import pytest

from mkb import Kernel, MkbError
from mkb.kernels.library import graph_kernel
from mkb.tuning.tunables import MAX_TUNABLES, tunables_of, with_values


@pytest.mark.parametrize(
    ("line", "choices", "value", "rewritten"),
    [
        ("constexpr int k = 4;  // tune: 8, 2, 4", (2, 4, 8), 8, "constexpr int k = 8;  // tune: 8, 2, 4"),
        ("\tstatic const std::size_t k=4u;//tune:16", (4, 16), 16, "\tstatic const std::size_t k=16u;//tune:16"),
        (
            "const bool k = true; // tune: false, true",
            (False, True),
            False,
            "const bool k = false; // tune: false, true",
        ),
        ("const long k = 0x10 ; // tune: -1, 1'024", (-1, 16, 1024), -1, "const long k = -1 ; // tune: -1, 1'024"),
        ("#define k 2  // tune: 1, 4 (rows, at most)", (1, 2, 4), 4, "#define k 4  // tune: 1, 4 (rows, at most)"),
        ("const int k = 1; //\xa0tune:\xa02", (1, 2), 2, "const int k = 2; //\xa0tune:\xa02"),
        ("\ufeffconst int k = 1; // tune: 2\r\n\r\n", (1, 2), 2, "\ufeffconst int k = 2; // tune: 2\r\n\r\n"),
    ],
)
def test_only_the_value_of_a_declaration_is_rewritten(line, choices, value, rewritten):
    kernel = Kernel.from_source(line)
    (tunable,) = tunables_of(kernel)

    assert (tunable.name, repr(tunable.choices)) == ("k", repr(choices))
    assert with_values(kernel, {"k": value}).files == {"kernel.cpp": rewritten}
    assert with_values(kernel, {"k": tunable.value}) == kernel


def test_a_mark_in_a_string_or_inside_another_comment_declares_nothing():
    source = '/*\nint a = 1; // tune: 2\n*/\n// int b = 1; // tune: 2\nauto c = R"(\nint d = 1; // tune: 2\n)";'
    assert tunables_of(Kernel.from_source(source)) == ()


def test_tunables_of_one_name_in_several_files_are_told_apart():
    line = "const int k = 1;  // tune: 2\n"
    kernel = Kernel(files={"a.cpp": line, "b/c.hpp": f"\n{line}"})

    assert [each.name for each in tunables_of(kernel)] == ["k@a.cpp:1", "k@b/c.hpp:2"]
    assert [each.value for each in tunables_of(with_values(kernel, {"k@b/c.hpp:2": 2}))] == [1, 2]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("// tune: 1, 2", "must follow one constant's declaration"),
        ("const int a = 1, k = 2; // tune: 1, 2", "must follow one constant's declaration"),
        ("const int a = 1; const int k = 2; // tune: 1, 2", "must follow one constant's declaration"),
        ("const int k = 2 * 4; // tune: 1, 2", "k cannot be tuned from `2 * 4`"),
        ("const int k = 010; // tune: 1, 2", "k cannot be tuned from `010`"),
        ("const int k = 1; // tune: 1..8", "`1..8` is not a value for k"),
        ("const int k = 1; // tune: 2.5", "`2.5` is not a value for k"),
        ("const bool k = true; // tune: 0, 1", "list true and false"),
        ("const int k = 1; // tune:", "a value for k is missing"),
        (f"const int k = 1; // tune: {', '.join(map(str, range(13)))}", "has 13 values, and the limit is 12"),
    ],
)
def test_a_bad_declaration_is_refused_with_its_file_and_line(line, words):
    with pytest.raises(MkbError, match=r"^tiles\.hpp:2: ") as error:
        tunables_of(Kernel(files={"kernel.cpp": "", "tiles.hpp": f"#pragma once\n{line}\n"}))
    assert words in error.value.message


def test_the_number_of_tunables_is_limited():
    lines = [f"const int k{number} = 1;  // tune: 2\n" for number in range(MAX_TUNABLES + 1)]

    assert len(tunables_of(Kernel.from_source("".join(lines[1:])))) == MAX_TUNABLES
    with pytest.raises(MkbError, match=r"kernel\.cpp:13: a kernel may have 12 tunables"):
        tunables_of(Kernel.from_source("".join(lines)))


def test_the_graph_kernel_declares_its_caches():
    assert [each.name for each in tunables_of(graph_kernel(["Conv"]))] == ["kSecondCacheKiB", "kFirstCacheKiB"]
