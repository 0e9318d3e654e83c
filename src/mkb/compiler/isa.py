"""Finds instructions beyond AVX2 in a built kernel. Flags would not do, as attributes and assembly override them."""

import importlib
import io
import re
from collections.abc import Iterator

from mkb.compiler.diagnostics import Diagnostic

RULE = (
    "The engine's build uses nothing newer than AVX2 and FMA, and under --isa engine neither may a kernel; "
    "--isa native allows all that the CPU has"
)

# x86-64-v3 as iced-x86 names it, and what compilers put around any code.
_ALLOWED = """INTEL8086 INTEL186 INTEL286 INTEL386 INTEL486 X64 CMOV CX8 CMPXCHG16B FPU FPU287 FPU387 MMX SSE SSE2 SSE3
    SSSE3 SSE4_1 SSE4_2 POPCNT AVX AVX2 FMA F16C BMI1 BMI2 LZCNT MOVBE
    CET_IBT CET_SS CLFSH CPUID FXSR MULTIBYTENOP PAUSE PREFETCHW RDTSCP SYSCALL TSC XSAVE"""
_MOST_NAMED = 3
# How gcc and clang complain of an intrinsic that the flags leave out.
_NOT_ENABLED = re.compile("target specific option mismatch|(requires|needs) target feature")


def beyond_avx2(library: bytes) -> str | None:
    """Returns what a kernel uses beyond AVX2, as the rest of a sentence that starts "the kernel", or None."""
    examples: dict[str, str] = {}
    for extension, instruction in _newer_instructions(library):
        examples.setdefault(extension, instruction)
    used = [f"{extension} (`{instruction}`)" for extension, instruction in examples.items()]
    return f"uses {', '.join(used[:_MOST_NAMED])}. {RULE}" if used else None


def import_decoder() -> None:
    """Imports what `beyond_avx2` needs, for a caller that has time to spare while the compiler runs."""
    for name in ("elftools.elf.elffile", "iced_x86"):
        importlib.import_module(name)


def with_rule(diagnostic: Diagnostic) -> Diagnostic:
    """Adds the rule to a compiler's complaint about an intrinsic that the rule leaves out."""
    if not _NOT_ENABLED.search(diagnostic.message):
        return diagnostic
    return diagnostic.model_copy(update={"message": f"{diagnostic.message}. {RULE}"})


def _newer_instructions(library: bytes) -> Iterator[tuple[str, str]]:
    """Yields the extension and the text of one instruction of each form that is not allowed."""
    from elftools.elf.constants import SH_FLAGS
    from elftools.elf.elffile import ELFFile
    from iced_x86 import CpuidFeature, Decoder

    names = {number: name for name, number in vars(CpuidFeature).items() if name.isupper()}
    allowed = set(_ALLOWED.split())
    for section in ELFFile(io.BytesIO(library)).iter_sections():
        if not section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR:
            continue
        for instruction in {each.code: each for each in Decoder(64, section.data())}.values():
            if instruction.is_invalid:  # The instruction may belong to an extension newer than the decoder.
                yield "an unknown instruction, or data among its code", str(instruction)
            elif newer := [names[each] for each in instruction.cpuid_features() if names[each] not in allowed]:
                yield newer[-1], str(instruction)
