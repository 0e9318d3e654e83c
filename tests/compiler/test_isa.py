"""Under the default ISA a kernel has only the instruction sets that MNN's build has."""

import platform

import pytest

from mkb import LocalEvaluator, MkbError
from mkb.compiler.device import Device
from mkb.compiler.runtime import kernel_flags
from mkb.judge.evaluation import Conditions
from mkb.pipeline.building import BuildStage
from mkb.pipeline.conditions import as_kernels_see
from mkb.pipeline.options import Measuring
from mkb.solvers.prompting import Prompts
from mkb.targets.cpu import host_device
from tests.support import RELU, RELU_TASK, mkb_json, relu_kernel, relu_source, relu_task

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 compiler")

ICE_LAKE = Device(arch="x86_64", model="Ice Lake", features=("avx", "avx2", "avx512f", "avx512vl", "fma", "gfni"))
WIDE = "void wide(float* y) { _mm512_storeu_ps(y, _mm512_add_ps(_mm512_loadu_ps(y), _mm512_loadu_ps(y + 16))); }"
# Each is behind a test that never holds, so it builds and runs on any CPU.
NEVER = "if (n < 0) "
BEYOND = {
    "attribute": (f'#include <immintrin.h>\n__attribute__((target("avx512f"))) {WIDE}', NEVER + "wide(y);", "AVX512F"),
    "assembly": ("", NEVER + 'asm volatile("vaddps %zmm0, %zmm1, %zmm2");', "AVX512F"),
    "narrow registers": ("", NEVER + 'asm volatile("vpternlogd $1, %ymm0, %ymm1, %ymm2");', "AVX512"),
    "bytes": ("", NEVER + 'asm volatile(".byte 0xc4, 0xe2, 0x75, 0x50, 0xd0");', "AVX_VNNI"),
    "no instruction": ("", NEVER + 'asm volatile(".byte 0xd5, 0x10, 0x01, 0xc0");', "an unknown instruction"),
}


def test_flags_stop_at_avx2_unless_the_isa_is_native():
    assert {"-mavx2", "-mfma"} <= set(kernel_flags(as_kernels_see(ICE_LAKE, Measuring(isa="engine"))))
    assert not [flag for flag in kernel_flags(as_kernels_see(ICE_LAKE, Measuring(isa="engine"))) if "512" in flag]
    assert "-mavx512f" in kernel_flags(as_kernels_see(ICE_LAKE, Measuring(isa="native")))


def test_on_arm_the_engine_has_all_that_we_compile_for():
    phone = Device(arch="arm64", model="phone", features=("asimd", "asimddp", "asimdhp", "i8mm"))
    assert kernel_flags(as_kernels_see(phone, Measuring(isa="engine"))) == kernel_flags(
        as_kernels_see(phone, Measuring(isa="native"))
    )


@on_x86
@pytest.mark.parametrize("way", BEYOND)
def test_a_kernel_that_goes_beyond_the_engine_is_rejected_with_the_reason(evaluator, way):
    top, body, named = BEYOND[way]
    result = evaluator.evaluate(relu_task(), relu_kernel(body + RELU, top=top))
    assert (result.status, result.conditions.isa) == ("rejected", "engine")
    assert f"the kernel uses {named}" in result.message
    assert "--isa native" in result.message


@on_x86
def test_an_intrinsic_beyond_the_engine_fails_to_compile_with_the_reason():
    kernel = relu_kernel("wide(y);", top=f"#include <immintrin.h>\n{WIDE}")
    built = BuildStage().compile(kernel, host_device(), Measuring())
    assert "--isa native" in built.build.problem


@on_x86
def test_the_same_kernel_is_judged_under_native(tmp_path):
    top, body, _ = BEYOND["attribute"]
    (tmp_path / "k.cpp").write_text(relu_source(body + RELU, top=top))
    result = mkb_json("eval", RELU_TASK, tmp_path / "k.cpp", "--isa", "native")
    assert (result["status"], result["conditions"]["isa"]) == ("correct", "native")


@on_x86
@pytest.mark.parametrize("isa", ["engine", "native"])
def test_the_prompt_says_what_is_allowed(isa):
    (message,) = next(Prompts(None).render("write", relu_task(), LocalEvaluator(isa=isa)))
    assert "You may use these instruction sets: sse2" in message.content
    assert ("AVX-512, VNNI or a later extension in any way is rejected" in message.content) == (isa == "engine")


def test_an_unknown_isa_is_refused():
    with pytest.raises(MkbError, match="isa should be 'engine' or 'native', not avx2"):
        LocalEvaluator(isa="avx2")


def test_results_that_were_stored_without_an_isa_had_no_limit():
    stored = {"form": "portable", "device": "d", "threads": 1, "mnn": "3.6.1", "compiler": "gcc 12", "judge": 2}
    assert Conditions.model_validate(stored).isa == "native"
