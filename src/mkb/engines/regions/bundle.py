"""Makes one library's sources out of the kernels of a tuned model. They need no header of an engine's."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from string import Template

from mkb.kernels.kernel import QUOTED_INCLUDE, Kernel

_TEMPLATES = Path(__file__).with_name("templates")
# The intrinsics' headers are each for one architecture, and are included already.
_SYSTEM_INCLUDE = re.compile(r"^[ \t]*#[ \t]*include[ \t]*(<(?!arm_|\w*intrin)[^>\n]+>)", re.MULTILINE)
_ONCE = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+once\b.*", re.MULTILINE)


def bundle(kernels: Mapping[str, Kernel]) -> Kernel:
    """Returns a library that gives each portable kernel under its name, which has only letters, digits and underscores.

    A kernel that is alone keeps its files as they are.
    """
    if not kernels:
        return Kernel.from_source(_filled("none.cpp"))
    if len(kernels) == 1:
        ((name, kernel),) = kernels.items()
        return Kernel.model_construct(files={**kernel.files, "mkb_entry.cpp": _filled("entry.cpp.in", name=name)})
    return Kernel.model_construct(files={f"{name}.cpp": _in_namespace(name, each) for name, each in kernels.items()})


def _in_namespace(name: str, kernel: Kernel) -> str:
    source = _as_one_file(kernel)
    headers = dict.fromkeys(_SYSTEM_INCLUDE.findall(source))
    includes = "".join(f"#if __has_include({header})\n#include {header}\n#endif\n" for header in headers)
    return _filled("named.cpp.in", name=name, includes=includes, source=source)


def _filled(template: str, **values: str) -> str:
    return Template((_TEMPLATES / template).read_text()).substitute(values)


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
            if not own:
                return f"#include <{match[1]}>"
            line = text.count("\n", 0, match.start()) + 1
            return f'{expand(own, (*within, name))}\n#line {line} "{name}"\n'

        return f'#line 1 "{name}"\n{QUOTED_INCLUDE.sub(included, text)}'  # Code can depend on __FILE__.

    return "\n".join(expand(source, ()) for source in kernel.sources)
