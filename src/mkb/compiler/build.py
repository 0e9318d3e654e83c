"""Compiles a kernel, in the sandbox."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mkb.compiler import against_mnn, isa, ndk, remarks, runtime
from mkb.compiler.diagnostics import Diagnostic, parse_diagnostics
from mkb.compiler.toolchain import Toolchain
from mkb.errors import Fault, MkbError
from mkb.frozen import Frozen
from mkb.home import scratch
from mkb.kernel import Kernel
from mkb.targets.device import Binary, Device
from mkb.targets.sandbox import Finished, Limits, Sandbox

LIMITS = Limits(seconds=60, memory_bytes=2 << 30, file_bytes=64 << 20)

# A missing function, or one that MNN hides, is then an error of the build and not a crash on the target.
_STRICT_LINK = ["-s", "-Wl,--no-undefined"]
# Without inlining, each frame of a report is one line of source.
_TRACEABLE = ["-O1", "-fno-inline", "-fno-optimize-sibling-calls", "-g2", "-gdwarf-4", "-D_GLIBCXX_ASSERTIONS"]
IDLE_KERNEL = Kernel.from_source("struct K : mkb::Kernel { void run(const mkb::Op&) override {} }; MKB_KERNEL(K)")
_PART_KILLED = re.compile(r"^[\w+.-]+: (fatal )?error: .*\b(Killed|Terminated|Hangup|Interrupt)\b", re.MULTILINE)


class Build(Frozen):
    binary: Binary | None
    diagnostics: tuple[Diagnostic, ...]
    broken_rule: str | None = None  # Why a kernel that compiled has no binary.

    @property
    def problem(self) -> str:
        """Why there is no binary."""
        return f"the kernel {self.broken_rule}" if self.broken_rule else str(self.diagnostics[0])


@dataclass(frozen=True)
class Builder:
    toolchain: Toolchain
    sandbox: Sandbox
    limits: Limits = LIMITS
    mnn: Path | None = None  # libMNN.so, for a phone.
    against: against_mnn.Mnn | None = None  # For the mnn form.

    def build(self, kernel: Kernel, device: Device) -> Build:
        finished, library = self._compile_as_judged(kernel, device)
        diagnostics = parse_diagnostics(finished.log, kernel.files)
        if device.avx2_at_most:
            diagnostics = tuple(map(isa.with_rule, diagnostics))
            if library and (broken_rule := isa.beyond_avx2(library)):
                return Build(binary=None, diagnostics=diagnostics, broken_rule=broken_rule)
        if library:
            return Build(binary=self._binary(library, device), diagnostics=diagnostics)
        errors = [entry for entry in diagnostics if entry.severity == "error"]
        if not any(error.line for error in errors):
            if not finished.timed_out and (finished.killed or _PART_KILLED.search(finished.log)):
                raise Fault("compiler_killed", "the compiler was killed, probably because the machine is out of memory")
            self._check_compiler(device)
        if finished.timed_out or not errors:
            diagnostics = (Diagnostic(file=kernel.sources[0], message=self._explain(finished)), *diagnostics)
        return Build(binary=None, diagnostics=diagnostics)

    def build_sanitized(self, kernel: Kernel, device: Device) -> Binary | None:
        """None where it cannot be had, as when the compiler was installed without its sanitizers."""
        # The sanitizer does not fit in an emulator's sandbox, a phone's, or the process that MNN's wheel needs.
        if device.platform != device.arch or self.against:
            return None
        try:
            runner = runtime.build_sanitized_runner(self.toolchain)
        except MkbError:
            return None
        header = runtime.KERNEL_HEADER.resolve()
        flags = [*runtime.kernel_flags(device), *runtime.SANITIZE, *_TRACEABLE, f"-I{header.parents[1]}"]
        if self.toolchain.family == "gcc":  # Otherwise its checks move to the function's end, away from their lines.
            flags.append("--param=asan-instrumentation-with-call-threshold=0")
        _, library = self._compile(kernel, runtime.Setting([*flags, "-include", str(header)], [], [header.parents[1]]))
        return self._binary(library, device, runner) if library else None

    def remarks(self, kernel: Kernel, device: Device) -> tuple[remarks.Remark, ...]:
        finished, _ = self._compile_as_judged(kernel, device, remarks.FLAGS[self.toolchain.family])
        return remarks.parse_remarks(finished.log, kernel.files)

    def _compile_as_judged(
        self, kernel: Kernel, device: Device, extra: Sequence[str] = ()
    ) -> tuple[Finished, bytes | None]:
        setting = (
            against_mnn.setting(self.toolchain, device, self.against)
            if self.against
            else runtime.portable_setting(self.toolchain, device)
        )
        return self._compile(kernel, replace(setting, flags=[*setting.flags, *extra, *_STRICT_LINK]))

    def _compile(self, kernel: Kernel, setting: runtime.Setting) -> tuple[Finished, bytes | None]:
        most_errors = "-fmax-errors=20" if self.toolchain.family == "gcc" else "-ferror-limit=20"
        with scratch() as folder:
            forwarding = against_mnn.forwarding_headers(kernel) if self.against else {}
            for name, text in {**forwarding, **kernel.files}.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(text.encode())
            finished = self.sandbox.run(
                [
                    *self.toolchain.command,
                    *setting.flags,
                    most_errors,
                    "-iquote",
                    ".",
                    "-shared",
                    *self.toolchain.link_flags,
                    *kernel.sources,
                    *setting.link_flags,
                    "-o",
                    "kernel.so",
                ],
                folder=folder,
                limits=self.limits,
                readable=[*setting.readable, *self.toolchain.folders],
                environment=self.toolchain.environment,
            )
            if not finished.ok and shutil.disk_usage(folder).free < self.limits.file_bytes:
                raise Fault(
                    "disk_full", f"the disk that holds {folder.parent} is full; free some room, or set MKB_HOME"
                )
            return finished, (folder / "kernel.so").read_bytes() if finished.ok else None

    def _binary(self, library: bytes, device: Device, runner: Path | None = None) -> Binary:
        programs = runtime.build_programs(self.toolchain, device, self.mnn)
        companions = [programs / "baseline", self.mnn, ndk.cxx_library(self.toolchain)] if self.mnn else []
        if self.against:
            runner = against_mnn.build_host(self.toolchain, self.against)
            companions += self.against.libraries.values() if self.mnn else ()
        return Binary(
            kernel=library,
            supervisor=(programs / "supervisor").read_bytes(),
            runner=(runner or programs / "runner").read_bytes(),
            baseline_runner=(programs / "baseline.so").read_bytes(),
            companions={path.name: path.read_bytes() for path in companions},
        )

    def _check_compiler(self, device: Device) -> None:
        """A failure that points at no line of the kernel may be ours, and then it must not become a verdict."""
        finished, library = self._compile_as_judged(IDLE_KERNEL, device)
        if library is None:
            raise Fault(
                "broken_compiler",
                f"{self.toolchain.path} fails in the sandbox even on a sound kernel. Delete the cache in MKB_HOME, or "
                f"name another compiler in CXX. It said:\n{finished.log[:2000]}",
            )

    def _explain(self, finished: Finished) -> str:
        if finished.timed_out:
            return (
                f"the compiler was stopped after {self.limits.seconds} s; simplify templates and constant expressions"
            )
        return (
            f"the compiler gave up (it has {self.limits.memory_bytes >> 20} MiB of memory, and "
            f"{self.limits.file_bytes >> 20} MiB for a file): {finished.log.strip()[:500]}"
        )
