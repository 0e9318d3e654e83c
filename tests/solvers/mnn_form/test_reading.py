"""MNN's schema, headers and library, as they are read for a prompt."""

import re
import subprocess

import pytest

from mkb.engines.mnn import wheel
from mkb.engines.mnn.exports import exported_by, qualified_name
from mkb.engines.mnn.schema import SchemaTable, parse_schema, stock_schema
from mkb.solvers.mnn_form.facts import selection_for
from mkb.solvers.mnn_form.framework import Framework, stock_framework
from mkb.solvers.mnn_form.preprocessing import preprocess
from mkb.tasks import catalog
from tests.support import program

HEADER_BUDGET = 16_000  # Characters, as docs/moka.md says.

SCHEMA = """
enum Edge : byte { ZERO, WRAP = 4, // MIRROR = 9,
  CLAMP }
table Window { sizes: [int]; edge: Edge = WRAP; next: Window; }
table Spare { x: int; }
table Blur (force_align: 4) { window:Window; tags:[string]; old:int (deprecated); gain : float = -0.5; spare: Spare; }
"""
HEADER = """/* A licence,
   of two lines. */
namespace MNN {
class MNN_PUBLIC Brush : public Tool {
  int secret;
 public:
  struct Tip { int width = 1; };
  int size() const { return secret; }  // Inline.
  void paint(const char* url = "http://x");
  void clean();
  void dry();
  virtual void stroke();
  void (*dip)(int depth);
#if defined(_MSC_VER) || !defined(MNN_USE_THREAD_POOL)
  void elsewhere() {}
#else
  void here() {}
#endif
};
}
"""


def test_a_table_is_shown_with_its_enums_and_nested_tables():
    assert parse_schema(SCHEMA).as_cpp("Blur", without=["Spare"]).splitlines() == [
        "struct Blur {",
        "  const Window* window() const;",
        "  const flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>* tags() const;",
        "  float gain() const;  // -0.5 by default",
        "};",
        "struct Window {",
        "  const flatbuffers::Vector<int32_t>* sizes() const;",
        "  Edge edge() const;  // WRAP by default",
        "  const Window* next() const;",
        "};",
        "enum Edge { Edge_ZERO = 0, Edge_WRAP = 4, Edge_CLAMP = 5 };",
    ]


def test_a_long_enum_has_only_the_values_that_an_operator_can_have():
    schema = parse_schema("enum Way : byte { A, B, C, D, E, F, G } table Step { way: Way = C; }")

    assert schema.as_cpp("Step", given={"F"}).endswith("enum Way { Way_A = 0, Way_C = 2, Way_F = 5, ... };")


def test_every_accessor_and_enumerator_is_one_that_mnn_really_has(mnn_tree):
    generated = "".join(path.read_text() for path in (mnn_tree / "schema/current").glob("*.h")).replace(" ", "")
    schema = stock_schema()
    tables = [name for name, each in schema.definitions.items() if isinstance(each, SchemaTable) and name != "Op"]
    shown = "\n".join(schema.as_cpp(name, without=["Op"]) for name in tables)

    parts = set(re.findall(r"^  (.*\(\) const);", shown, re.MULTILINE) + re.findall(r"\w+_\w+ = \d+", shown))

    assert len(parts) > 500
    assert [part for part in parts if part.replace(" ", "") not in generated] == []


def test_an_outline_has_what_is_public_and_can_be_linked():
    framework = Framework({"source/Brush.hpp": preprocess(HEADER)}, frozenset({"MNN::Brush::paint", "MNN::Brush::dry"}))
    selection = {"source/Brush.hpp": ["Brush::*", "!*::dry"]}

    assert framework.outline(selection).splitlines() == [
        '// "Brush.hpp"',
        "struct MNN::Brush::Tip {",
        "  int width = 1;",
        "};",
        "class MNN::Brush : public Tool {",
        "  int size() const;",
        '  void paint(const char* url = "http://x");',
        "  virtual void stroke();",
        "  void (*dip)(int depth);",
        "  void here();",
        "};",
    ]
    assert framework.symbols(selection, hidden=False) == ["Brush: dry"]
    assert framework.symbols(selection, hidden=True) == ["Brush: clean"]


def test_preprocessing_keeps_each_line_at_its_number():
    assert preprocess(HEADER).split("\n").index("  void here() {}") == HEADER.split("\n").index("  void here() {}")


def test_exported_names_are_those_that_nm_gives():
    listing = subprocess.check_output([program("nm"), "-DC", "--defined-only", wheel.engine()], text=True)
    functions = set(re.findall(r" T (MNN[\w:~]*(?:operator[-+*/])?)(?:\(|$)", listing, re.MULTILINE))

    assert len(functions) > 500
    assert functions <= exported_by(wheel.engine())
    assert not {"MNNExp", "MNN::GeometryComputerUtils::makeBinary"} & exported_by(wheel.engine())
    assert qualified_name("_ZNSt6vectorIiSaIiEED2Ev") is None


@pytest.mark.parametrize("kind", ["atomic", "geometric", "composite"])
def test_all_that_is_selected_exists_and_fits_the_budget(mnn_tree, kind):
    framework = stock_framework("x86_64")
    selections = [selection_for(kind, category) for category in {each.category for each in catalog.listings().values()}]

    wanted = {(header, pattern) for each in selections for header in each for pattern in each[header]}

    assert max(len(framework.outline(selection)) for selection in selections) <= HEADER_BUDGET
    assert [(h, pattern) for h, pattern in wanted if pattern[0] != "!" and not framework.outline({h: [pattern]})] == []
