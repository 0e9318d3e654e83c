"""Compiles a kernel, in the sandbox."""

import re
import shutil
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mkb.compiler import isa, remarks, runtime
from mkb.compiler.device import Binary, Device
from mkb.compiler.diagnostics import Diagnostic, parse_diagnostics
from mkb.compiler.toolchain import Toolchain, find_toolchain
from mkb.errors import Fault, MkbError
from mkb.frozen import Frozen, digest
from mkb.kernels.kernel import Kernel
from mkb.system.home import cached, scratch
from mkb.system.sandbox import Finished, Limits, Sandbox

LIMITS = Limits(seconds=60, memory_bytes=2 << 30, file_bytes=64 << 20)
# A kernel with more source than this, as nearly all of the library's have, takes seconds to build, and is built once.
_CACHED_SOURCE = 32 << 10
_RECENT_BUILDS = 64
# A kernel with more source than this, such as the library's for graphs, gets several times as long.
_LARGE_SOURCE, _LARGE_TIMES = 256 << 10, 5

# With this flag, a missing function, or a function that MNN hides, is a build error and not a crash on the target.
_STRICT_LINK = "-Wl,--no-undefined"
_STRIP = "-s"
# Without inlining, each frame of a sanitizer's report is one line of source.
_TRACEABLE = ["-O1", "-fno-inline", "-fno-optimize-sibling-calls", "-g2", "-gdwarf-4", "-D_GLIBCXX_ASSERTIONS"]
_EMPTY_KERNEL = Kernel.from_source("struct K : mkb::Kernel { void run(const mkb::Op&) override {} }; MKB_KERNEL(K)")
_PART_KILLED = re.compile(r"^[\w+.-]+: (fatal )?error: .*\b(Killed|Terminated|Hangup|Interrupt)\b", re.MULTILINE)


_Compiled = tuple[Finished, bytes | None]


class Build(Frozen):
    binary: Binary | None
    diagnostics: tuple[Diagnostic, ...]
    broken_rule: str | None = None  # Why a kernel that compiled has no binary.

    @property
    def problem(self) -> str:
        """The reason why there is no binary."""
        return f"the kernel {self.broken_rule}" if self.broken_rule else str(self.diagnostics[0])


class _FailedBuildError(Exception):
    def __init__(self, finished: Finished) -> None:
        self.finished = finished


def _size(kernel: Kernel) -> int:
    return sum(map(len, kernel.files.values()))


class RecentBuilds:
    """The latest builds that succeeded, in memory. A kernel is often tried again soon, or becomes another's parent."""

    def __init__(self) -> None:
        self._builds: dict[str, _Compiled] = {}  # The latest last.
        self._lock = threading.Lock()

    def get(self, key: str, make: Callable[[], _Compiled]) -> _Compiled:
        compiled = self._builds.get(key) or make()
        if compiled[1]:
            with self._lock:
                self._builds.pop(key, None)
                self._builds[key] = compiled
                if len(self._builds) > _RECENT_BUILDS:
                    del self._builds[next(iter(self._builds))]
        return compiled


@dataclass(frozen=True)
class Builder:
    toolchain: Toolchain
    sandbox: Sandbox
    limits: Limits = LIMITS
    setup: Callable[[Toolchain, Device], runtime.CompileSetup] = runtime.portable_setup  # Depends on the kernel's form.
    cached_source: int = _CACHED_SOURCE
    recent: RecentBuilds = field(default_factory=RecentBuilds)

    def build(self, kernel: Kernel, device: Device) -> Build:
        finished, library = self._compile_as_judged(kernel, device)
        diagnostics = parse_diagnostics(finished.log, kernel.files)
        if device.avx2_at_most:
            diagnostics = tuple(map(isa.with_rule, diagnostics))
            if library and (broken_rule := isa.beyond_avx2(library)):
                return Build(binary=None, diagnostics=diagnostics, broken_rule=broken_rule)
        if library:
            return Build(binary=self.binary(library, device), diagnostics=diagnostics)
        errors = [entry for entry in diagnostics if entry.severity == "error"]
        if not any(error.line for error in errors):
            if not finished.timed_out and (finished.killed or _PART_KILLED.search(finished.log)):
                raise Fault("compiler_killed", "the compiler was killed, probably because the machine is out of memory")
            self._check_compiler(device)
        if finished.timed_out or not errors:
            diagnostics = (Diagnostic(file=kernel.sources[0], message=self._explain(finished, kernel)), *diagnostics)
        return Build(binary=None, diagnostics=diagnostics)

    def build_sanitized(self, kernel: Kernel, device: Device) -> Binary | None:
        """Returns the kernel built with AddressSanitizer, or None where that cannot be done.

        Raises MkbError if the compiler lacks the sanitizer.
        """
        # The sanitizer does not fit in an emulator's sandbox, a phone's, or the process that hosts an engine.
        if device.platform != device.arch or self.setup is not runtime.portable_setup:
            return None
        try:
            runner = runtime.build_sanitized_runner(self.toolchain)
        except MkbError:
            raise MkbError(
                "no_sanitizer",
                f"{self.toolchain} cannot build with AddressSanitizer; install libasan, or clang's compiler-rt",
            ) from None
        header = runtime.KERNEL_HEADER.resolve()
        flags = [*runtime.kernel_flags(device), *runtime.SANITIZE, *_TRACEABLE, f"-I{header.parents[1]}"]
        if self.toolchain.family == "gcc":  # Otherwise gcc moves checks to a function's end, away from their lines.
            flags.append("--param=asan-instrumentation-with-call-threshold=0")
        _, library = self._compile(
            kernel, runtime.CompileSetup([*flags, "-include", str(header)], [], [header.parents[1]])
        )
        return self.binary(library, device, runner) if library else None

    def binary(self, library: bytes, device: Device, runner: Path | None = None) -> Binary:
        """Returns a compiled kernel with the programs that run it."""
        programs, setup = runtime.build_programs(self.toolchain, device), self.setup(self.toolchain, device)
        return Binary(
            kernel=library,
            supervisor=programs["supervisor"].read_bytes() if "supervisor" in programs else b"",
            runner=(runner or setup.runner or programs["runner"]).read_bytes(),
            probe=programs["probe"].read_bytes() if "probe" in programs else b"",
            companions={path.name: path.read_bytes() for path in self.toolchain.libraries},
        )

    def build_for_profiling(self, kernel: Kernel, device: Device) -> tuple[bytes | None, tuple[remarks.Remark, ...]]:
        """Returns the library that is judged, but with its line tables, and the vectoriser's remarks."""
        finished, library = self._compile_as_judged(kernel, device, remarks.FLAGS[self.toolchain.family])
        return library, remarks.parse_remarks(finished.log, kernel.files)

    def _compile_as_judged(self, kernel: Kernel, device: Device, extra: Sequence[str] = (_STRIP,)) -> _Compiled:
        setup = self.setup(self.toolchain, device)
        setup = replace(setup, flags=[*setup.flags, *extra, _STRICT_LINK])
        key = digest(kernel.hash, self.toolchain.identity, *setup.flags, *setup.link_flags)
        if _size(kernel) > self.cached_source:
            return self.recent.get(key, lambda: self._compile_once(kernel, setup, key))
        return self.recent.get(key, lambda: self._compile(kernel, setup))

    def _compile_once(self, kernel: Kernel, setup: runtime.CompileSetup, key: str) -> _Compiled:
        """Keeps a build that succeeds in the cache."""

        def make(folder: Path) -> None:
            finished, library = self._compile(kernel, setup)
            if not library:
                raise _FailedBuildError(finished)
            (folder / "kernel.so").write_bytes(library)
            (folder / "log").write_bytes(finished.log.encode())

        try:
            folder = cached("kernel", key, make)
        except _FailedBuildError as failure:
            return failure.finished, None
        log = (folder / "log").read_bytes().decode()
        return Finished(ok=True, timed_out=False, killed=False, log=log), (folder / "kernel.so").read_bytes()

    def _compile(self, kernel: Kernel, setup: runtime.CompileSetup) -> _Compiled:
        most_errors = "-fmax-errors=20" if self.toolchain.family == "gcc" else "-ferror-limit=20"
        with scratch() as folder:
            for name, text in {**setup.extra_files(kernel), **kernel.files}.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(text.encode())
            finished = self.sandbox.run(
                [
                    *self.toolchain.command,
                    *setup.flags,
                    most_errors,
                    # Line tables that are kept name the kernel's files as the kernel does.
                    *([] if _STRIP in setup.flags else [f"-fdebug-prefix-map={folder.resolve()}=."]),
                    "-iquote",
                    ".",
                    "-shared",
                    *self.toolchain.link_flags,
                    *kernel.sources,
                    *setup.link_flags,
                    "-o",
                    "kernel.so",
                ],
                folder=folder,
                limits=self._limits_for(kernel),
                readable=[*setup.readable, *self.toolchain.folders],
                environment=self.toolchain.environment,
            )
            if not finished.ok and shutil.disk_usage(folder).free < self.limits.file_bytes:
                raise Fault(
                    "disk_full", f"the disk that holds {folder.parent} is full; free some room, or set MKB_HOME"
                )
            return finished, (folder / "kernel.so").read_bytes() if finished.ok else None

    def _check_compiler(self, device: Device) -> None:
        """Checks that the compiler can build an empty kernel, and raises Fault if not.

        A failure that points at no line of the kernel may be ours, and then it must not become a verdict.
        """
        finished, library = replace(self, recent=RecentBuilds())._compile_as_judged(_EMPTY_KERNEL, device)
        if library is None:
            raise Fault(
                "broken_compiler",
                f"{self.toolchain.path} fails in the sandbox even on a sound kernel. Delete the cache in MKB_HOME, or "
                f"name another compiler in CXX. It said:\n{finished.log[:2000]}",
            )

    def _limits_for(self, kernel: Kernel) -> Limits:
        times = _LARGE_TIMES if _size(kernel) > _LARGE_SOURCE else 1
        return replace(self.limits, seconds=self.limits.seconds * times)

    def _explain(self, finished: Finished, kernel: Kernel) -> str:
        if finished.timed_out:
            seconds = self._limits_for(kernel).seconds
            return f"the compiler was stopped after {seconds} s; simplify templates and constant expressions"
        return (
            f"the compiler gave up (it has {self.limits.memory_bytes >> 20} MiB of memory, and "
            f"{self.limits.file_bytes >> 20} MiB for a file): {finished.log.strip()[:500]}"
        )


def check_compiles(toolchain: Toolchain, device: Device) -> str:
    """Builds an empty kernel in the sandbox, with the programs that would run it, and describes the toolchain."""
    build = Builder(toolchain, runtime.build_sandbox(find_toolchain())).build(_EMPTY_KERNEL, device)
    if not build.binary:
        raise MkbError(
            "broken_compiler",
            f"{toolchain.path} cannot build an empty kernel ({build.diagnostics[0]}); name another compiler in CXX",
        )
    return f"{toolchain} at {toolchain.path}"
