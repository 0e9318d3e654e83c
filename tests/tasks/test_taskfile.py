import codecs
import re
from copy import deepcopy
from functools import cache

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mkb import MkbError, load_task
from mkb.graphs.lookup import load_tasks
from mkb.tasks import catalog
from mkb.tasks.yaml.task_file import InputEntry
from tests.support import ROOT, mkb
from tests.tasks.writing import ATTRIBUTES_LINE, FIRST_INPUT_LINE, TASK_LINE, make_task, write_task

PLAIN = """\
operator: LayerNormalization
tasks:
  - id: norm
    attributes: {axis: -1, epsilon: 0.00001}
    inputs:
      X: {shape: [2, 8], range: [-2, 2], dtype: float32}
      Scale: {shape: [8], constant: true}
"""
FIRST, SECOND, THIRD = range(FIRST_INPUT_LINE, FIRST_INPUT_LINE + 3)
IMAGE, FILTERS = "X: [1, 16, 8, 8]", "W: [8, 16, 3, 3]"


def refusal(path):
    with pytest.raises(MkbError) as caught:
        load_task(path)
    assert caught.value.code == "bad_task"
    return caught.value.message


def saved(folder, content):
    path = folder / "saved.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(codecs.BOM_UTF8 + PLAIN.encode(), id="BOM"),
        pytest.param(PLAIN.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(PLAIN.encode("utf-16"), id="UTF-16"),
        pytest.param(f"# Größe\n{PLAIN}".replace(": ", ":\N{NO-BREAK SPACE}").encode("cp1252"), id="Windows-1252"),
        pytest.param("---\n" + PLAIN.replace("\n", "  # why\n\n"), id="comments"),
        pytest.param(PLAIN.rstrip(), id="no last newline"),
        pytest.param(PLAIN.replace("0.00001", "1e-5"), id="exponent"),
        pytest.param(PLAIN.replace("0.00001", "'1E-05'"), id="quoted number"),
        pytest.param(PLAIN.lower(), id="lower case"),
        pytest.param(PLAIN.replace("float32", "Float").replace("true", "yes"), id="other words"),
        pytest.param(PLAIN.replace("-1", "\N{MINUS SIGN}1").replace(": ", ":\N{NO-BREAK SPACE}"), id="pasted"),
    ],
)
def test_a_file_is_the_same_task_however_it_was_saved(content, tmp_path):
    plain = load_task(saved(tmp_path, PLAIN))
    assert load_task(saved(tmp_path, content)).hash == plain.hash
    assert plain.case.attributes["epsilon"] == pytest.approx(1e-5)


@pytest.mark.parametrize(
    ("operator", "attributes", "inputs", "line", "cure"),
    [
        ("Conv", "", ["X: [1, 32, 8, 8]", FILTERS], SECOND, "set group: 2 or change the shape"),
        ("Conv", "group: 3", [IMAGE, FILTERS], ATTRIBUTES_LINE, "choose a number that divides it"),
        ("Conv", "kernel_shape: [5, 5]", [IMAGE, FILTERS], ATTRIBUTES_LINE, "write [3, 3]"),
        ("Conv", "pads: [1, 1]", [IMAGE, FILTERS], ATTRIBUTES_LINE, "like [1, 1, 1, 1]"),
        ("Conv", "stride: [2, 2]", [IMAGE, FILTERS], ATTRIBUTES_LINE, "did you mean strides?"),
        ("Conv", "", [IMAGE, FILTERS, "B: [16]"], THIRD, "write [8]"),
        ("Conv", "", ["X: [16, 8, 8]", FILTERS], FIRST, "begins with a batch"),
        ("Conv", "", ["X: [1, 16, 2, 2]", FILTERS], FIRST, "add pads"),
        ("Conv", "", [IMAGE], TASK_LINE, "needs the input W"),
        ("Conv2d", "", [IMAGE], 1, "did you mean Conv?"),
        ("ConvTranspose", "", [IMAGE, FILTERS], SECOND, "make its first number X's 16"),
        ("MaxPool", "", [IMAGE], TASK_LINE, "needs the attribute kernel_shape"),
        ("MaxPool", "kernel_shape: 2", [IMAGE], ATTRIBUTES_LINE, "like [2, 2]"),
        ("MatMul", "", ["A: [4, 5]", "B: [6, 7]"], SECOND, "A has 5 columns but B has 6 rows"),
        ("Gemm", "", ["A: [4, 5]", "B: [7, 5]"], SECOND, "set transB: 1"),
        ("Gemm", "", ["A: [4, 5]", "B: [5, 7]", "C: [4]"], THIRD, "write [7]"),
        ("Add", "", ["a: [1, 8, 4, 4]", "b: [8]"], SECOND, "[C, 1, 1]"),
        ("Add", "", ["A: {shape: [4], dtype: float32}", "B: {shape: [4], dtype: int32}"], SECOND, "dtype: float32"),
        ("Softmax", "axis: 4", ["input: [2, 3]"], ATTRIBUTES_LINE, "choose from -2 to 1"),
        ("Softmax", "", ["X: [2, 3]"], FIRST, "it has input"),
        ("ReduceSum", "axes: [1]", ["data: [2, 3]"], ATTRIBUTES_LINE, "move it under `inputs`"),
        ("ReduceSum", "", ["data: [2, 3]", "keepdims: [1]"], SECOND, "move it under `attributes`"),
        ("ReduceSum", "", ["data: [2, 3]", "axes: [1]"], SECOND, "write `axes: {data: [1]}`"),
        ("ReduceSum", "", ["data: [2, 3]", "axes: {data: 1}"], SECOND, "write `data: [1]`"),
        ("Reshape", "", ["data: [2, 3]", "shape: {data: [4, 2]}"], SECOND, "write -1"),
        ("Transpose", "perm: [0, 1]", ["data: [2, 3, 4]"], ATTRIBUTES_LINE, "reorder [0, 1, 2]"),
        ("Concat", "axis: 0", ["a: [2, 3]", "b: [5, 4]"], SECOND, "write [5, 3]"),
        ("LayerNormalization", "", ["X: [2, 3]", "Scale: [2]"], SECOND, "write [3]"),
        ("InstanceNormalization", "", ["input: [2, 3, 4]", "scale: [3]", "B: [4]"], THIRD, "write [3]"),
        ("LSTM", "hidden_size: 4", ["X: [2, 1, 3]", "W: [1, 4, 3]", "R: [1, 16, 4]"], SECOND, "write [1, 16, 3]"),
        ("Pad", "mode: mirror", ["data: [3]", "pads: {data: [1, 1]}"], ATTRIBUTES_LINE, "constant, reflect"),
        ("Pad", "", ["data: [3, 3]", "pads: {data: [1, 1]}"], SECOND, "takes 4 numbers"),
        ("TopK", "", ["X: [5]", "K: {data: [9]}"], SECOND, "from 1 to 5"),
        ("Gather", "", ["data: [5, 3]", "indices: {shape: [2], range: [0, 5]}"], SECOND, "within [-5, 4]"),
        ("ScatterElements", "", ["data: [3]", "indices: [4]", "updates: [4]"], SECOND, "shorten that axis"),
        (
            "ScatterElements",
            "",
            ["data: [3]", "indices: {shape: [2], range: [-3, 2]}", "updates: [2]"],
            SECOND,
            "give the range [0, 2]",
        ),
        ("Cast", "to: float16", ["input: [3]"], ATTRIBUTES_LINE, "one of float32, int32, int64, bool"),
        ("Einsum", "equation: ij,jk->ik", ["a: [2, 3]", "b: [3, 4]"], ATTRIBUTES_LINE, "quote text"),
        ("Relu", "", ["X: 1x3x4"], FIRST, "like [1, 3, 224, 224]"),
        ("Relu", "", ["X: [batch, 3]"], FIRST, "in place of 'batch'"),
        ("Relu", "", ["X: {shape: [3], dtype: bool}"], FIRST, "use float32"),
        ("Relu", "", ["X: {shape: [3], rnage: [0, 1]}"], FIRST, "did you mean range?"),
        ("Relu", "", ["X: {shape: [3], range: [1, 0]}"], FIRST, "write [0, 1]"),
        ("Relu", "", ["X: {shape: [3], range: [0, inf]}"], FIRST, "under `values`"),
        ("Relu", "", ["X: {shape: [3], distinct_along: 0}"], FIRST, "give X a `step`"),
        ("Relu", "", ["X: {shape: [3], step: 0.5, distinct_along: 1}"], FIRST, "has no axis 1"),
        ("Relu", "", ["X: {shape: [3], boxes: true}"], FIRST, "4 on the last axis"),
        ("Relu", "", ["X: [3]", "x: [4]"], SECOND, "remove one"),
        ("Relu", "", ["\tX: [3]"], FIRST, "indent with spaces"),
        ("Relu", "", ["X: [100000, 100000, 100000]"], FIRST, "the limit is 256; use smaller shapes"),
        ("Expand", "", ["input: [1]", "shape: {data: [100000, 100000]}"], TASK_LINE, "the limit is 64"),
    ],
)
def test_a_mistake_gets_the_file_the_line_and_the_cure(operator, attributes, inputs, line, cure, tmp_path):
    path = write_task(tmp_path, operator, *inputs, attributes=attributes)
    message = refusal(path)
    assert message.startswith(f"{path}:{line}: ")
    assert cure in message


@pytest.mark.parametrize("shape", ["- B: [6, 7]", "- inputs:\n          B: [6, 7]", "- A: [4, 6]"])
def test_a_mistake_in_another_shape_is_placed_there(shape, tmp_path):
    path = write_task(tmp_path, "MatMul", "A: [4, 5]", "B: [5, 7]", more=f"other_shapes:\n      {shape}")
    assert refusal(path).startswith(f"{path}:{len(path.read_text().splitlines())}: A has")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "has the fields `operator` and `tasks`"),
        (b"\x08\x09\x00\xff", "not a text file"),
        (b"#" * (2 << 20), "at most 1,048,576 bytes"),
        (b"a: " + b"[" * 100_000, "nest"),
        (f"```yaml\n{PLAIN}```".encode(), "remove them"),
        (b"a: &a [*a]", "an alias that holds itself"),
        (b"format: 2\n" + PLAIN.encode(), "reads format 1"),
    ],
    ids=["empty", "binary", "huge", "deep", "fenced", "endless", "newer"],
)
def test_what_is_no_task_file_is_refused(content, complaint, tmp_path):
    assert complaint in refusal(saved(tmp_path, content))


def test_the_command_reports_a_mistake_in_one_line(tmp_path):
    path = write_task(tmp_path, "Conv", "X: [1, 32, 8, 8]", FILTERS)
    result = mkb("tasks", "show", path)
    assert result.returncode == 2
    assert result.stderr == f"error: {path}:7: W has 16 input channels but X has 32; set group: 2 or change the shape\n"


def test_an_input_without_values_takes_those_that_suit_its_operator(tmp_path):
    (positive,) = make_task(tmp_path, "Log", "input: [5]").case.variables
    assert positive.ordinary.low > 0
    assert positive.edges


def test_another_shape_changes_only_what_it_names(tmp_path):
    more = "other_shapes: [{A: [9, 3], attributes: {alpha: 3}}]"
    inputs = ["A: {shape: [2, 3], range: [5, 6]}", "B: [3, 4]"]
    (other,) = make_task(tmp_path, "Gemm", *inputs, attributes="alpha: 2, beta: 4", more=more).other_cases
    assert other.shapes() == "A[9, 3], B[3, 4]"
    assert (other.variables[0].ordinary.low, other.attributes) == (5, {"alpha": 3, "beta": 4})


def test_the_examples_in_the_docs_are_tasks(tmp_path):
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/tasks.md").read_text(), re.DOTALL)
    assert examples
    for example in examples:
        assert load_tasks([str(saved(tmp_path, example))])


@cache
def small_file(operator):
    """The catalog's file for an operator, cut down to its first task at its first other shape."""
    data = yaml.load((catalog.ROOT / catalog.category_of(operator) / f"{operator}.yaml").read_text(), yaml.BaseLoader)
    task = data["tasks"][0]
    other = task["other_shapes"].pop(0)
    task["attributes"] = task.get("attributes", {}) | other.pop("attributes", {})
    for name, entry in other.items():
        own = task["inputs"][name]
        task["inputs"][name] = own | {"shape": entry} if isinstance(own, dict) and isinstance(entry, list) else entry
    return data | {"tasks": [task]}


def slots(node):
    """Every place in the file that holds a value."""
    for key in list(node if isinstance(node, dict) else range(len(node))):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from slots(node[key])


OPERATORS = sorted({listing.operator for listing in catalog.listings().values()})
FIELDS = st.sampled_from([*InputEntry.model_fields, "axis", "axes", "inputs", "attributes", "outputs"])
SCALARS = (
    st.integers(-3, 5)
    | st.sampled_from([None, "", "nan", "-inf", "1e39", 0.5, 2**31, 2**63, 10**30, "true", "int64", "bool", "é\0"])
    | st.sampled_from(OPERATORS)
)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(FIELDS, inner, max_size=2), max_leaves=5
)


def loads_or_is_refused(path):
    try:
        load_task(path)
    except MkbError as error:
        assert re.match(rf"{re.escape(str(path))}:\d+: \S", error.message)


@settings(max_examples=500, suppress_health_check=list(HealthCheck))
@given(operator=st.sampled_from(OPERATORS), data=st.data())
def test_no_values_in_a_file_give_a_traceback(operator, data, tmp_path):
    file = deepcopy(small_file(operator))
    for _ in range(data.draw(st.integers(1, 3))):
        holder, key = data.draw(st.sampled_from(list(slots(file))))
        match data.draw(st.sampled_from(["number", "anything", "remove", "add"])):
            case "number":
                holder[key] = data.draw(st.integers(-3, 5))
            case "remove" if holder is not file:
                del holder[key]
            case "add" if isinstance(holder, dict):
                holder[data.draw(FIELDS)] = data.draw(VALUES)
            case _:
                holder[key] = data.draw(VALUES)
    loads_or_is_refused(saved(tmp_path, yaml.safe_dump(file, sort_keys=False)))


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    at=st.integers(0, len(PLAIN)),
    cut=st.integers(0, 20),
    junk=st.binary(max_size=4) | st.text(" \t\n\r:-[]{},&*!?|>'\"\\#%<", max_size=6).map(str.encode),
)
def test_no_damage_to_a_file_gives_a_traceback(at, cut, junk, tmp_path):
    loads_or_is_refused(saved(tmp_path, PLAIN.encode()[:at] + junk + PLAIN.encode()[at + cut :]))
