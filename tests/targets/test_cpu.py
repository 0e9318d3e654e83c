"""Arm machines, as their /proc/cpuinfo and /sys describe them."""

import pytest

from mkb.compiler.toolchain import cpu_flags
from mkb.errors import MkbError
from mkb.pipeline.conditions import as_kernels_see, conditions_of
from mkb.pipeline.options import Measuring
from mkb.targets.cpu import describe_cpu, host_device

ARMV8 = "fp asimd evtstrm crc32 cpuid"
ARMV8_2 = f"{ARMV8} aes atomics fphp asimdhp asimdrdm lrcpc dcpop asimddp"


def cpuinfo(parts, features, maker="0x41", end=""):
    core = (
        "processor\t: {}\nmodel name\t: ARMv8 Processor rev 1 (v8l)\nBogoMIPS\t: 108.00\nFeatures\t: {}\n"
        "CPU implementer\t: {}\nCPU architecture: 8\nCPU variant\t: 0x4\nCPU part\t: {}\nCPU revision\t: 1\n\n"
    )
    return "".join(core.format(number, features, maker, part) for number, part in enumerate(parts)) + end


def write(cpus, name, values):
    for core, value in enumerate(values):
        (path := cpus / f"cpu{core}" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{value}\n")


@pytest.mark.parametrize(
    ("text", "khz", "model", "march"),
    [
        (
            cpuinfo(["0xd08"] * 4, ARMV8, end="Revision\t: c03114\nModel\t\t: Raspberry Pi 4 Model B Rev 1.4\n"),
            [1_800_000] * 4,
            "Raspberry Pi 4 Model B Rev 1.4 (Cortex-A72 at 1800 MHz)",
            "armv8-a",
        ),
        (cpuinfo(["0xd40"] * 4, f"{ARMV8_2} sve i8mm bf16"), [], "Neoverse V1", "armv8.2-a+fp16+dotprod+i8mm+bf16"),
        (cpuinfo(["0x000"] * 4, ARMV8_2, maker="0x61"), [], "Apple core 0x000", "armv8.2-a+fp16+dotprod"),
        (cpuinfo(["0xd0c"] * 2, ARMV8_2), [], "Neoverse N1", "armv8.2-a+fp16+dotprod"),
    ],
    ids=["Raspberry Pi", "Graviton", "a container on a Mac", "a container that lists other cores than it has"],
)
def test_an_arm_machine_is_named_and_timed_with_no_limit_on_its_instructions(tmp_path, text, khz, model, march):
    write(tmp_path, "cpufreq/cpuinfo_max_freq", khz)
    write(tmp_path, "cache/index0/type", ["Data"] * 4)  # With no size.

    device = as_kernels_see(describe_cpu("arm64", text, range(4), tmp_path), Measuring(isa="engine"))

    assert (device.model, cpu_flags(device), device.cores, device.cache_bytes) == (model, [f"-march={march}"], 4, {})
    assert (device.platform, device.timing, device.avx2_at_most) == ("arm64", "measured", False)
    assert conditions_of(device, Measuring(), "gcc").cores is None


def test_big_cores_come_first_and_results_from_little_ones_are_kept_apart(tmp_path):
    text = cpuinfo(["0xd0b"] * 2 + ["0xd05"] * 4, ARMV8_2).replace(ARMV8_2, f"{ARMV8_2} i8mm", 1)
    write(tmp_path, "cpu_capacity", [1024] * 2 + [414] * 4)
    write(tmp_path, "cpufreq/cpuinfo_max_freq", [2_400_000] * 2 + [1_800_000] * 4)

    whole, little = (describe_cpu("arm64", text, usable, tmp_path) for usable in (range(6), range(2, 6)))

    assert [conditions_of(whole, Measuring(threads=count), "gcc").cores for count in (1, 3)] == [
        "Cortex-A76 at 2400 MHz",
        "2 x Cortex-A76 at 2400 MHz + Cortex-A55 at 1800 MHz",
    ]
    assert conditions_of(little, Measuring(), "gcc").cores == "Cortex-A55 at 1800 MHz"
    assert whole.model == "Cortex-A76 at 2400 MHz" != little.model
    assert "i8mm" not in whole.features


def test_an_x86_machine_keeps_the_name_that_its_stored_results_have(tmp_path):
    text = "processor\t: 0\ncpu family\t: 6\nmodel\t\t: 106\nmodel name\t: Xeon\nflags\t\t: sse2\npower management:\n\n"

    assert describe_cpu("x86_64", text, [0], tmp_path).model == "Xeon (family 6, model 106)"


def test_a_32_bit_system_on_a_64_bit_linux_is_refused(monkeypatch):
    monkeypatch.setattr("sys.maxsize", 2**31 - 1)

    with pytest.raises(MkbError, match="64-bit edition"):
        host_device()
