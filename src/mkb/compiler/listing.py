"""Lists a built kernel's instructions with their source lines, by the compiler's own objdump and addr2line."""

import posixpath
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from mkb.compiler.device import Device
from mkb.compiler.toolchain import Toolchain
from mkb.errors import MkbError
from mkb.frozen import Frozen
from mkb.system.home import scratch
from mkb.system.sandbox import Limits, Sandbox

_LIMITS = Limits(seconds=60, memory_bytes=2 << 30, file_bytes=256 << 20)
_INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\s+(\S.*)", re.MULTILINE)
_COMMENT = re.compile(r"\s+(//|# ).*")
_PLACE = re.compile(r"(.*):(\d+)( \(discriminator \d+\))?")
_LAMBDA = re.compile(r"\{lambda|operator\(\)|\$_\d")
_LONGEST_NAME = 60


class Frame(NamedTuple):
    function: str
    file: str
    line: int


class Instruction(NamedTuple):
    address: int
    text: str  # The address of a branch or a call is followed by its symbol, in angle brackets.
    stack: int  # An index into the listing's stacks.


class Listing(Frozen):
    instructions: tuple[Instruction, ...]  # By address.
    # The kernel's own functions that are inlined at an instruction, the innermost first.
    stacks: tuple[tuple[Frame, ...], ...]


def list_code(
    library: bytes, files: Collection[str], toolchain: Toolchain, device: Device, sandbox: Sandbox
) -> Listing:
    """Lists a library that has its line tables. Raises MkbError if a tool is missing, or cannot read the library."""
    with scratch() as folder:

        def run(name: str, *arguments: str) -> str:
            tool = _find(name, toolchain, device)
            readable = [tool.resolve(), *toolchain.folders]
            finished = sandbox.run(
                [tool, *arguments], folder=folder, limits=_LIMITS, readable=readable, environment={}, output="listed"
            )
            if not finished.ok:
                raise MkbError("no_listing", f"{tool.name} could not read the kernel's library")
            return (folder / "listed").read_text(errors="replace")

        (folder / "kernel.so").write_bytes(library)
        lines = _INSTRUCTION.findall(run("objdump", "-d", "--no-show-raw-insn", "kernel.so"))
        texts = {int(address, 16): " ".join(_COMMENT.sub("", text).split()) for address, text in lines}
        (folder / "addresses").write_text("".join(f"{address:#x}\n" for address in texts))
        stacks = dict(_stacks(run("addr2line", "-a", "-i", "-f", "-C", "-e", "kernel.so", "@addresses"), files))
    numbers = {stack: number for number, stack in enumerate(dict.fromkeys([(), *stacks.values()]))}
    listed = (Instruction(address, texts[address], numbers[stacks.get(address, ())]) for address in sorted(texts))
    return Listing(instructions=tuple(listed), stacks=tuple(numbers))


def _find(name: str, toolchain: Toolchain, device: Device) -> Path:
    on_phone = device.system == "android"
    name = "llvm-" * on_phone + name
    if found := shutil.which(name, path=toolchain.environment["PATH"]):
        return Path(found)
    cure = "run `mkb toolchain ndk`" if on_phone else "on Debian and Ubuntu, run `apt install binutils`"
    raise MkbError("no_listing", f"there is no {name} beside {toolchain.path}; {cure}")


def _stacks(printed: str, files: Collection[str]) -> Iterator[tuple[int, tuple[Frame, ...]]]:
    """Reads addr2line's output, which has each address, and then a function and a place for each of its frames."""
    parts, known = re.split(r"^0x([0-9a-f]+)\n", printed, flags=re.MULTILINE), dict[str, tuple[Frame, ...]]()
    for address, text in zip(parts[1::2], parts[2::2], strict=True):
        if text not in known:
            lines = text.splitlines()
            places = zip(lines[::2], map(_PLACE.fullmatch, lines[1::2]), strict=False)
            frames = (Frame(name, posixpath.normpath(at[1]), int(at[2])) for name, at in places if at)
            own = (frame for frame in frames if frame.file in files and frame.line)
            known[text] = tuple(frame._replace(function=short_name(frame.function)) for frame in own)
        yield int(address, 16), known[text]


def short_name(function: str) -> str:
    """Returns a function's name without its types, its namespaces and its template arguments."""
    name, before = function.replace("(anonymous namespace)::", ""), ""
    if _LAMBDA.search(name.partition("<")[0]) or re.search(r"::operator\(\)[(<]", name):
        return "a lambda"
    while name != before:
        name, before = re.sub(r"<[^<>]*>|\([^()]*\)|\[[^][]*\]", "", name), name
    words = [word for word in name.split() if word != "const"] or [function]
    return words[-1].rpartition("::")[2][:_LONGEST_NAME]
