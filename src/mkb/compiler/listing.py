"""Lists a built kernel's instructions with their source lines, by the compiler's own objdump and addr2line."""

import posixpath
import re
import shutil
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from mkb.compiler.device import Device
from mkb.compiler.toolchain import Toolchain
from mkb.errors import MkbError
from mkb.frozen import Frozen
from mkb.system.home import scratch
from mkb.system.sandbox import Limits, Sandbox

LAMBDA = "a lambda"

_LIMITS = Limits(seconds=60, memory_bytes=2 << 30, file_bytes=256 << 20)
_INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\s+(\S.*)", re.MULTILINE)
_COMMENT = re.compile(r"\s+(//|# ).*")
_PLACE = re.compile(r"(.*):(\d+)( \(discriminator \d+\))?")
_LONGEST_NAME = 60


class Frame(NamedTuple):
    function: str
    file: str
    line: int


Stack = tuple[Frame, ...]  # The kernel's own functions that are inlined at an instruction, the innermost first.


class Instruction(NamedTuple):
    address: int
    text: str  # The address of a branch or a call is followed by its symbol, in angle brackets.
    stack: int  # An index into the listing's stacks.


class Listing(Frozen):
    instructions: tuple[Instruction, ...]  # By address.
    stacks: tuple[Stack, ...]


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
        stacks = _stacks(run("addr2line", "-a", "-i", "-f", "-C", "-e", "kernel.so", "@addresses"), files)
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


def _stacks(printed: str, files: Collection[str]) -> dict[int, Stack]:
    """Reads addr2line's output, which has each address, and then a function and a place for each of its frames."""
    parts = re.split(r"^0x([0-9a-f]+)\n", printed, flags=re.MULTILINE)
    stacks = {text: tuple(_own_frames(text.splitlines(), files)) for text in set(parts[2::2])}
    sizes = Counter(frame[:2] for frame in {frame for stack in stacks.values() for frame in stack})

    def told(stack: Stack) -> Stack:
        """Leaves out inlined functions of one line, such as wrappers of intrinsics. Their callers' lines say more."""
        kept = (*(frame for frame in stack[:-1] if sizes[frame[:2]] > 1), *stack[-1:])
        return tuple(frame._replace(function=short_name(frame.function)) for frame in kept)

    stacks = {text: told(stack) for text, stack in stacks.items()}
    return {int(address, 16): stacks[text] for address, text in zip(parts[1::2], parts[2::2], strict=True)}


def _own_frames(lines: Sequence[str], files: Collection[str]) -> Iterator[Frame]:
    for function, place in zip(lines[::2], map(_PLACE.fullmatch, lines[1::2]), strict=False):
        if place and (file := posixpath.normpath(place[1])) in files and int(place[2]):
            yield Frame(function, file, int(place[2]))


@lru_cache(maxsize=1024)
def short_name(function: str) -> str:
    """Returns a function's name without its types, its namespaces and its template arguments."""
    name, before = function.replace("(anonymous namespace)::", ""), ""
    while name != before:
        name, before = re.sub(r"<[^<>]*>|\([^()]*\)|\[[^][]*\]", "", name), name
    words = [word for word in name.split() if word != "const"] or [function]
    name = words[-1].rpartition("::")[2]
    return LAMBDA if name == "operator" and "operator()" in function else name[:_LONGEST_NAME]
