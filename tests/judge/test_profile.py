"""Where a correct kernel's time goes, and its hot loop."""

from pathlib import Path

import pytest

from mkb import Kernel
from mkb.compiler.listing import Listing, short_name
from mkb.judge.profiling.samples import read_samples
from mkb.pipeline.profiling import analysed
from mkb.reports.verdict import describe
from mkb.system.sandbox import ALL_GUARDS
from mkb.targets.loops import llvm
from mkb.targets.loops.assembly import MOST_LINES, count_spills, folded
from mkb.targets.loops.hot_loop import HotLoop
from mkb.targets.wire import integers
from tests.support import DATA, RELU, relu_kernel, relu_task

PHASES = Kernel.load(Path(__file__).with_name("phases.cpp"))


def examined(evaluator, kernel):
    evaluation = evaluator.evaluate(relu_task(), kernel)
    return evaluation, evaluator.examine(relu_task(), kernel, evaluation)


def shares(findings, kind):
    return {place.line or place.name: place.share for place in findings.places if place.kind == kind}


def test_samples_lead_to_the_lines_the_library_calls_and_the_loop(evaluator):
    evaluation, findings = examined(evaluator, PHASES)

    lines, loop = shares(findings, "line"), findings.hot_loop
    assert lines[8] + lines[18] > 0.8
    assert shares(findings, "function")["dawdle"] >= lines[8]
    assert "tanf" in shares(findings, "outside")
    assert loop.where in ("phases.cpp:8, in dawdle", "phases.cpp:18, in run")
    assert "| for (long i = 0; i < count; ++i)" in describe(evaluation, PHASES, findings)


def test_llvm_says_what_bounds_a_loop_or_how_to_get_llvm(evaluator, monkeypatch):
    body = f"{RELU}\nvolatile long kept = 1; for (long i = 0; i < 300 * n; ++i) kept = kept * 3;"
    loop = examined(evaluator, relu_kernel(body))[1].hot_loop
    monkeypatch.setattr(llvm, "VERSION", 1)

    without = analysed(HotLoop(share=1, instructions=loop.instructions), evaluator.device, ALL_GUARDS)

    assert loop.where == "kernel.cpp:9, in run"
    assert loop.share > 0.5
    assert loop.spills >= 2
    assert loop.cycles > 0
    assert loop.bound in str(loop)
    assert (without.cycles, without.assembly) == (None, loop.assembly)
    assert "apt install llvm" in without.not_analysed


def test_the_copies_of_a_templates_loop_count_as_one_loop(evaluator):
    spin = "volatile long kept = 1; for (long i = 0; i < 100 * n; ++i) kept = kept * N;"
    top = f"template <int N> [[gnu::noinline]] void spin(long n) {{ {spin} }}"
    once = "volatile long kept = 1; for (long i = 0; i < 200 * n; ++i) kept = kept * 3;"
    copies = "".join(f"spin<{factor}>(n);" for factor in (3, 5, 9, 3000, 5000, 9000))

    loop = examined(evaluator, relu_kernel(f"{RELU}\n{copies}\n{once}", top=top))[1].hot_loop

    assert (loop.where.endswith("in spin"), loop.copies) == (True, 6)
    assert "of the time in 6 copies" in str(loop)


def test_the_mnn_form_has_its_commands(mnn_evaluator):
    findings = examined(mnn_evaluator, Kernel.load(DATA / "mnn_relu"))[1]

    assert shares(findings, "command") == {"the kernel's Execution (command 1 of 1)": 1}
    assert {place.file for place in findings.places if place.kind == "line"} == {"CPUFloorAtZero.cpp"}


@pytest.mark.parametrize("report", [b"junk", integers(1 << 60), integers(1, 0, -5)])
def test_a_damaged_report_is_no_fault_of_the_device(report):
    assert read_samples([report], Listing(instructions=(), stacks=())) is None


def test_an_unrolled_loop_is_folded_to_one_of_its_steps():
    steps = [(f"ldr q{i}, [x1, #{16 * i}]", f"fmla v{i + 1}.4s, v{i}.4s, v0.4s") for i in range(30)]

    lines = folded([*(line for step in steps for line in step), "b.ne .Lloop"])

    assert lines == [
        *steps[0],
        "... the 2 lines above 30 times in all, with other registers and offsets",
        "b.ne .Lloop",
    ]


def test_a_loop_with_no_pattern_is_cut_short_with_a_count_of_the_rest():
    lines = folded([f"op{i} x0" for i in range(100)])

    assert len(lines) <= MOST_LINES
    assert f"... {100 - (len(lines) - 1)} more instructions: 1 op" in "\n".join(lines)


@pytest.mark.parametrize(
    ("instructions", "spills"),
    [
        (["vmovaps %ymm1,-0x78(%rsp)", "vaddps -0x30(%rbp),%ymm0,%ymm0", "lea 0x40(%rsp),%r15"], 2),
        (["vmovups (%rsp,%rax,4),%ymm0", "vmovups -0x20(%rbp),%ymm1", "add $0x20,%rbp"], 0),
        (["str q0, [sp, #32]", "ldp q1, q2, [sp]", "ldr q3, [x2]"], 2),
    ],
)
def test_spills_are_the_accesses_to_fixed_places_on_the_stack(instructions, spills):
    assert count_spills(instructions) == spills


@pytest.mark.parametrize(
    ("demangled", "name"),
    [
        ("void (anonymous namespace)::tile<4, std::pair<int, int> >(float const*, long) [clone .isra.0]", "tile"),
        ("K::run(mkb::Op const&)::{lambda(long)#1}::operator()(long) const", "a lambda"),
        ("operator()<int>", "a lambda"),
        ("K::run(mkb::Op const&)", "run"),
    ],
)
def test_a_functions_name_is_short(demangled, name):
    assert short_name(demangled) == name
