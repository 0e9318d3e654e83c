"""Makes a kernel of the mnn form out of portable kernels, which then run as a model's custom nodes."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from string import Template

from mkb.kernels.kernel import QUOTED_INCLUDE, Kernel

_TEMPLATES = Path(__file__).with_name("templates")
_ADAPTER = "mkb_adapter.cpp"
# The intrinsics' headers are each for one architecture, and are included already.
_SYSTEM_INCLUDE = re.compile(r"^[ \t]*#[ \t]*include[ \t]*(<(?!arm_|\w*intrin)[^>\n]+>)", re.MULTILINE)
_ONCE = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+once\b.*", re.MULTILINE)


def adapt(kernel: Kernel) -> Kernel:
    """Returns a portable kernel as a kernel of the mnn form that runs every custom node.

    The kernel's files stay as they are, so the compiler's diagnostics keep their lines.
    """
    # The copy is not validated, as a kernel at the limits of size must not be refused for the file that we add.
    return kernel.model_copy(update={"files": {**kernel.files, _ADAPTER: _template("adapter.cpp")}})


def adapt_several(kernels: Mapping[str, Kernel]) -> Kernel:
    """Combines portable kernels into one kernel of the mnn form, in which each runs the nodes that name it.

    A name is made of letters, digits and underscores.
    """
    files = {_ADAPTER: _template("adapter.cpp")}
    for name, kernel in kernels.items():
        source = _as_one_file(kernel)
        headers = dict.fromkeys(_SYSTEM_INCLUDE.findall(source))
        includes = "".join(f"#if __has_include({header})\n#include {header}\n#endif\n" for header in headers)
        files[f"{name}.cpp"] = Template(_template("named.cpp.in")).substitute(
            name=name, includes=includes, source=source
        )
    return Kernel.model_construct(files=files)


def _template(name: str) -> str:
    return (_TEMPLATES / name).read_text()


def _as_one_file(kernel: Kernel) -> str:
    done: set[str] = set()

    def expand(name: str, within: tuple[str, ...]) -> str:
        if name in done or name in within:
            return ""
        text, once = _ONCE.subn("", kernel.files[name])
        if once:
            done.add(name)

        def included(match: re.Match[str]) -> str:
            places = (posixpath.normpath(posixpath.join(folder, match[1])) for folder in (posixpath.dirname(name), ""))
            own = next((place for place in places if place in kernel.files), None)
            # What follows on the line stays, as it may open a comment.
            return expand(own, (*within, name)) + "\n" if own else f"#include <{match[1]}>"

        return QUOTED_INCLUDE.sub(included, text)

    return "\n".join(expand(source, ()) for source in kernel.sources)
