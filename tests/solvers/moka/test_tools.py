import platform

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkb import Evaluation, Kernel, LocalEvaluator, load_task
from mkb.compiler.diagnostics import parse_diagnostics
from mkb.compiler.remarks import Remark
from mkb.runs.records import Reply
from mkb.solvers.moka.plans import RepairPlan, SpeedPlan, plan_in
from mkb.solvers.moka.tools.errors import excerpt_at, extract_errors
from mkb.solvers.moka.tools.loops import remarks_worth_reading
from mkb.solvers.moka.tools.performance import profile_of
from mkb.solvers.moka.tools.repository import framework_files, render_tree
from mkb.solvers.moka.tools.symbols import declarations_in, look_up_invented
from mkb.solvers.replies import Malformed
from mkb.targets.limits import HardwareLimits
from tests.support import program, relu_source, relu_task

FRAMEWORK = framework_files()


@pytest.fixture(params=[("g++",), ("clang++", "clang++-19")], ids=["gcc", "clang"])
def compiler(request, monkeypatch):
    monkeypatch.setenv("CXX", program(*request.param))
    return LocalEvaluator()


def errors_of(compiler, source):
    kernel = Kernel.from_source(source)
    return extract_errors(compiler.evaluate(relu_task(), kernel).diagnostics, kernel.files, FRAMEWORK)


def test_the_tree_shows_each_folder_once():
    tree = render_tree({"kernel": {"lib/b.h": "1\n2\n", "a.cpp": "1", "lib/a.h": ""}})

    assert tree == "kernel/\n  a.cpp (1 lines)\n  lib/\n    a.h (0 lines)\n    b.h (2 lines)"


def test_errors_are_sorted_into_local_and_cross_file_with_their_functions(compiler):
    top = "namespace fast { struct Tile { Nothing member; }; }"

    errors = errors_of(compiler, relu_source("op.input(0).data<double>();", top=top, prepare="int a = b;"))

    assert [(error.cross_file, [excerpt.enclosing for excerpt in error.excerpts]) for error in errors] == [
        (False, ["class fast::Tile"]),
        (False, ["function Relu::prepare"]),
        (True, ["function Relu::run", "function mkb::Tensor::data"]),
    ]
    assert ">   8     op.input(0).data<double>();" in errors[2].excerpts[0].code


def test_a_linkers_error_is_cross_file_and_has_its_function(compiler):
    (error,) = errors_of(compiler, relu_source("MNNExp(y); y[0] = 0;", top='extern "C" void MNNExp(float*);'))

    assert (error.cross_file, error.excerpts[0].enclosing) == (True, "function Relu::run")


def test_llds_way_of_saying_it_is_read_too():
    (error,) = parse_diagnostics("ld.lld: error: undefined symbol: MNNExp\n>>> referenced by k.cpp:8\n", ["k.cpp"])

    assert (error.message, error.line) == ("undefined symbol: MNNExp", 8)


@given(st.text(alphabet="{}();\n aé"), st.integers(-1, 9))
def test_an_excerpt_can_be_taken_from_any_broken_code(source, line):
    excerpt = excerpt_at("k.cpp", source, line)

    assert bool(excerpt) == (1 <= line <= source.count("\n") + 1)
    assert not excerpt or f">{line:4}" in excerpt.code


def test_an_invented_name_gets_the_nearest_real_declarations(compiler):
    x86 = platform.machine() == "x86_64"
    intrinsic, real = ("_mm_maximum_ps", "_mm_max_ps") if x86 else ("vmaximumq_f32", "vmaxq_f32")
    source = relu_source(f"op.num_threads();\nmkb::DType::Float;\n{intrinsic}();\nqwertyuiop();")
    diagnostics = compiler.evaluate(relu_task(), Kernel.from_source(source)).diagnostics

    found = {entry.name: entry.nearest for entry in look_up_invented(diagnostics, FRAMEWORK, compiler.device)}

    assert found["num_threads"][0].text == "int threads() const"
    assert found["Float"][0].text.startswith("enum class DType { Float32, ")
    assert real in [declaration.name for declaration in found[intrinsic]]
    assert found["qwertyuiop"] == ()


def test_the_index_holds_only_what_a_kernel_may_use():
    names = {declaration.name for declaration in declarations_in("kernel.hpp", FRAMEWORK["mkb/kernel.hpp"])}

    assert {"Tensor", "parallel_for", "attr", "prepare", "MKB_KERNEL"} <= names
    assert not {"absent", "Threads", "Node"} & names


@pytest.mark.parametrize(
    ("kernel_us", "speedup", "at_limit"), [(500, 2, False), (260, 2, False), (31, 2, True), (31, 0.7, False)]
)
def test_a_profile_sets_a_time_against_the_hardwares_limits_of_which_only_memorys_ends_a_search(
    evaluator, kernel_us, speedup, at_limit
):
    evaluation = Evaluation.model_construct(
        kernel_us=kernel_us,
        speedup=speedup,
        conditions=evaluator.conditions,
        limits=HardwareLimits(flop_rate=100_000, traffic=30),
    )

    profile = profile_of(load_task("matmul_attention_scores"), evaluation)

    assert (profile.limited_by, profile.at_limit) == ("arithmetic", at_limit)
    assert (profile.limit_us, profile.gflops) == pytest.approx((251.65824, 25165.824 / kernel_us))


def reply(text, cut_off=False):
    return Reply.model_construct(text=text, cut_off=cut_off)


@pytest.mark.parametrize(
    "text",
    [
        '{"diagnosis": "a\nb", "steps": "s"}',
        '{"diagnosis": "a\nb", "steps": [{"change": "s"}]}',
        'I think {so}.\r\n```json\r\n{"diagnosis": "a\\nb", "steps": ["s"], "more": {"steps": 1}}\r\n```',
        '{"diagnosis": "draft", "steps": []}</think>{"plan": {"diagnosis": "a\\nb", "steps": ["s"]}}',
    ],
)
def test_a_plan_is_found_among_prose_and_reasoning(text):
    assert plan_in(reply(text), RepairPlan) == {"diagnosis": "a\nb", "steps": ("s",)}


@pytest.mark.parametrize(
    ("answer", "says"),
    [
        (reply("{'method': 'x'}"), "no valid JSON object with the fields bottleneck, method, plan"),
        (
            reply('{"bottleneck": "b", "method": ["one", "two"], "plan": "p"}'),
            "`method`: input should be a valid string",
        ),
        (reply('{"bottleneck": " ", "method": "m", "plan": "p"}'), "`bottleneck`"),
        (reply('{"bottleneck": "b", "met', cut_off=True), "cut off"),
    ],
)
def test_a_malformed_plan_says_why(answer, says):
    with pytest.raises(Malformed, match=says):
        plan_in(answer, SpeedPlan)


LOOPS = """static void twice(float* y) { _mm_store_ps(y, _mm_add_ps(_mm_load_ps(y), _mm_load_ps(y))); }
template <int N> static void clear(float* y) { for (int i = 0; i < N; ++i) y[i] = 0; }
static void pack(float* w) { for (int i = 0; i < 9; ++i) w[i] = 1; }
struct K : mkb::Kernel {
  void prepare(const mkb::Op&) override { pack(w); for (float& each : w) each = 2; }
  void run(const mkb::Op&) override {  // It does not pack.
    for (int row = 0; row < 4; ++row) {
      for (int i = 0; i < n; ++i) y[i] = std::exp(x[i]);
    }
    for (int i = 0; i < n; i += 4) vst1q_f32(y + i, zero);
    for (int i = 0; i < n; i += 4) twice(y + i);
    clear<8>(y);
  }
};"""


def test_the_vectorisers_remarks_are_kept_only_for_plain_inner_loops_on_the_clock():
    remarks = [Remark(file="k.cpp", line=line, vectorized=False, message="") for line in (2, 3, 5, 7, 8, 10, 11)]

    assert [remark.line for remark in remarks_worth_reading(remarks, {"k.cpp": LOOPS})] == [2, 8]
