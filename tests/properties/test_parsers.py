"""What goes into a reply, a compiler's log or a task file comes out again, and nothing else breaks the parser."""

import contextlib

import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mkb.compiler.diagnostics import parse_diagnostics
from mkb.runs.records import Reply
from mkb.solvers.replies import Malformed, extract_source, kernel_in
from tests.support import relu_source
from tests.tasks.writing import unchecked_tasks

WORDS = st.text("abc xyz'(),.<>=é", min_size=1, max_size=30).map(str.strip).filter(bool)
REPLY_PIECES = [
    "```",
    "~~~",
    "````",
    "cpp",
    "\n",
    "\r",
    "<think>",
    "</think>",
    "#include",
    "MKB_KERNEL(K)",
    "run(",
    ";",
]


@given(st.lists(st.sampled_from(REPLY_PIECES) | st.text(st.characters(), max_size=3)).map("".join), st.booleans())
def test_any_reply_gives_a_kernel_or_a_reason(text, cut_off):
    with contextlib.suppress(Malformed):
        assert kernel_in(Reply.model_construct(text=text, cut_off=cut_off)).files["kernel.cpp"].strip()


@given(
    prose=st.lists(WORDS, min_size=2, max_size=2),
    fence=st.sampled_from(["```", "````", "~~~"]),
    label=st.sampled_from(["", "cpp", "C++", "cxx"]),
    indent=st.sampled_from(["", "  ", "\t"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    has_draft=st.booleans(),
)
def test_the_last_kernel_in_a_reply_is_found_however_it_is_fenced(prose, fence, label, indent, newline, has_draft):
    def block(source):
        return [indent + line for line in (fence + label, *source.splitlines(), fence)]

    lines = [*block(relu_source("draft();")) * has_draft, prose[0], *block(relu_source()), prose[1]]

    assert extract_source(newline.join(lines)).split() == relu_source().split()


FILES = ["k.cpp", "src/my kernel.hpp"]
NUMBERS = st.integers(1, 10**6)
COMPLAINTS = st.tuples(st.sampled_from(FILES), NUMBERS, NUMBERS, st.sampled_from(["error", "warning"]), WORDS)


@given(st.lists(COMPLAINTS, max_size=20, unique=True), WORDS)
def test_every_complaint_in_a_log_is_found_with_errors_first(complaints, source_line):
    log = "".join("{}:{}:{}: {}: {}\n".format(*each) + f"   12 | {source_line}\n      | ^~~\n" for each in complaints)

    found = [(each.file, each.line, each.column, each.severity, each.message) for each in parse_diagnostics(log, FILES)]

    assert found == sorted(complaints, key=lambda complaint: complaint[3])


@given(st.lists(st.sampled_from([*FILES, ":", ":1", ": error: ", ": note: ", "ld: ", "undefined", "\n"]) | st.text()))
def test_any_log_gives_a_few_short_complaints(pieces):
    found = parse_diagnostics("".join(pieces), FILES)

    assert len(found) <= 20
    assert all(len(each.message) <= 1000 for each in found)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    shape=st.lists(st.integers(1, 6), min_size=1, max_size=4),
    low=st.floats(-1e6, 1e6, width=32),
    width=st.floats(1, 1e6),
    alpha=st.floats(2.0**-20, 4, width=32),
    flow=st.booleans(),
)
def test_a_task_file_means_what_it_says_in_either_style_of_yaml(shape, low, width, alpha, flow, tmp_path):
    entry = {"id": "t", "attributes": {"alpha": alpha}, "inputs": {"X": {"shape": shape, "range": [low, low + width]}}}
    (tmp_path / "t.yaml").write_text(yaml.safe_dump({"operator": "Elu", "tasks": [entry]}, default_flow_style=flow))

    case = unchecked_tasks(tmp_path / "t.yaml")[0].case

    (x,), (y,) = case.variables, case.results
    assert (x.shape, y.shape, case.attributes) == (tuple(shape), tuple(shape), {"alpha": alpha})
    assert (x.ordinary.low, x.ordinary.high) == (low, low + width)
