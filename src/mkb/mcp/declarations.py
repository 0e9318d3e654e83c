"""Finds the declarations of a name, in the headers that a kernel may include."""

import re
from collections.abc import Iterable, Sequence

from mkb.compiler.device import Device
from mkb.errors import MkbError
from mkb.kernels.kernel import Form
from mkb.solvers.moka.tools.repository import framework_files
from mkb.solvers.moka.tools.symbols import Declaration, declarations_in, intrinsics, nearest_to

_MOST = 40
_NAME = re.compile(r"(?:(?:\w*::)*(?P<owner>\w+)(?:::|\.|->))?(?P<name>~?\w{1,100})(?:\(\))?")


def look_up(query: str, form: Form, device: Device) -> str:
    """Returns a name's declarations and, for a class, its members. For any other name, returns the nearest ones."""
    if not (match := _NAME.fullmatch(query.strip()[:300])):
        raise MkbError(
            "bad_name", f"{query[:100]!r} is not a C++ name; give one, such as Tensor, Op::attr or vfmaq_f32"
        )
    name, owner = match["name"], match["owner"]
    usable, hidden = _index(form, device)

    def exact(index: Sequence[Declaration]) -> list[Declaration]:
        named = [each for each in index if each.name == name]
        return [each for each in named if each.owner == owner] or named

    if found := exact(usable):
        return _listed([*found, *(each for each in usable if each.owner == name)])
    if found := exact(hidden):
        return f"MNN's library does not export {name}, so a kernel that calls it does not link.\n{_listed(found)}"
    holding = sorted((each for each in usable if name.lower() in each.name.lower()), key=lambda each: len(each.name))
    near = [each for each in holding if owner in (None, each.owner)] or nearest_to(name, owner, usable)
    missing = f"Nothing that a kernel may use on this target is called {name}."
    return f"{missing} The nearest are:\n{_listed(near)}" if near else f"{missing} The C++ library was not searched."


def _index(form: Form, device: Device) -> tuple[list[Declaration], list[Declaration]]:
    """Returns the declarations that a kernel can use, and those that it can see but not link to."""
    if form == "portable":
        own = [each for file, source in framework_files().items() for each in declarations_in(file, source)]
        return own + intrinsics(device.features), []
    from mkb.solvers.mnn_form.framework import stock_framework
    from mkb.solvers.mnn_form.lookup import index_of

    usable, hidden = index_of(stock_framework(device.platform))
    return usable + intrinsics(device.features), hidden


def _listed(declarations: Iterable[Declaration]) -> str:
    distinct = list(dict.fromkeys(declarations))
    groups: dict[str, list[str]] = {}
    for each in distinct[:_MOST]:
        groups.setdefault(f"// {each.file}" + f", in {each.owner}" * bool(each.owner), []).append(each.text)
    rest = [f"// and {len(distinct) - _MOST} more; give more of the name"] if len(distinct) > _MOST else []
    return "\n".join([*(line for heading, texts in groups.items() for line in (heading, *texts)), *rest])
