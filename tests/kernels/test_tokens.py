import pytest

from mkb import Kernel
from mkb.kernels.copies import fingerprint, is_from_library, quotes_library
from mkb.kernels.library import library_kernel
from mkb.kernels.tokens import tokenize, without

# Each looks like the start of a comment or a string to a reader that does not know the construct around it.
DECOYS = [
    'const char* s = "/*";',
    'char c = \'"\';  const char* s = "/*";',
    'const char* s = R"x(" /* )" )x";',
    "int n = 1'000;  // \"",
    '#pragma message "/*"',
    "// a comment that goes on \\\n/*",
]


@pytest.mark.parametrize("decoy", DECOYS)
def test_no_decoy_hides_a_copy_of_the_library(decoy):
    copy = Kernel(files={name: f"{decoy}\n{text}" for name, text in library_kernel("Softmax").files.items()})
    assert is_from_library(copy, "softmax_attention")
    assert quotes_library(copy)


@pytest.mark.parametrize("decoy", DECOYS)
def test_no_decoy_hides_a_kernels_form(decoy):
    assert Kernel.from_source(f"{decoy}\nREGISTER_GEOMETRY(A, b);").kind == "geometric"


def test_tokens_have_kinds_and_comments_are_left_out():
    assert list(tokenize('#include <a/b.h>\nf(1.5e-3f, "x") /* y */')) == [
        ("directive", "#include <a/b.h>"),
        *(("name", "f"), ("symbol", "("), ("number", "1.5e-3f"), ("symbol", ","), ("string", '"x"'), ("symbol", ")")),
    ]


def test_blanking_keeps_lines_at_their_numbers():
    assert without('a /* 1\n2 */ b "//" // c', "comment") == 'a \n b "//"  '


def test_layout_and_comments_make_no_other_kernel():
    one, other = "#include <cmath>\nint f(){return 1;}", "# include  <cmath> // sqrt\nint f() {\n  return 1;\n}\n"
    assert fingerprint(Kernel.from_source(one)) == fingerprint(Kernel.from_source(other))
    assert fingerprint(Kernel.from_source(one)) != fingerprint(Kernel.from_source(one.replace("1", "2")))
