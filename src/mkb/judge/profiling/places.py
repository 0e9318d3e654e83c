"""Shares a kernel's time out among its commands, functions and lines."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import TypeVar

from mkb.compiler.listing import LAMBDA, Frame, Listing
from mkb.judge.findings import Place
from mkb.judge.profiling.samples import Samples, Spot

_MOST_OF_A_KIND = 8
_LEAST_SHARE = 0.02
_WHOLE = 0.98  # A function with so much of the time only holds the others.
_LONGEST_NAME = 80
_IMPORTED = re.compile(r"<(\w+)@plt>")
_LIBRARIES = {
    "libMNN": "MNN's own code",
    "_mnncengine": "MNN's own code",
    "libc.": "the C library",
    "libm.": "the maths library",
    "libmvec": "the maths library",
    "libstdc++": "the C++ library",
    "libc++": "the C++ library",
}
_NO_LINE = "code from headers, and the linker's stubs"
_OTHER = "the code that calls the kernel, or waits for its threads"

_Key = TypeVar("_Key")


def places_of(samples: Samples, listing: Listing) -> tuple[Place, ...]:
    functions, lines, outside = Counter[str](), Counter[Frame](), Counter[str]()
    for spot, count in samples.counts.items():
        stack = () if spot.instruction is None else listing.stacks[listing.instructions[spot.instruction].stack]
        functions.update(dict.fromkeys((frame.function for frame in stack), count))
        lines.update(dict.fromkeys(stack[:1], count))
        if spot.library:
            outside[outside_name(spot, listing)] += count
        elif not stack:
            outside[_NO_LINE] += count
    total = samples.counts.total()
    parts = {name: count for name, count in functions.items() if count < _WHOLE * total and name != LAMBDA}
    return (
        *(Place(kind="command", name=name, share=share) for name, share in _greatest(_command_times(samples))),
        *(Place(kind="function", name=name, share=share) for name, share in _greatest(parts, total)),
        *(
            Place(kind="line", name=frame.function, share=share, file=frame.file, line=frame.line)
            for frame, share in _greatest(lines, total)
        ),
        *(Place(kind="outside", name=name, share=share) for name, share in _greatest(outside, total)),
    )


def outside_name(spot: Spot, listing: Listing) -> str:
    """Names the function that the kernel called, or else the library."""
    call = "" if spot.instruction is None else listing.instructions[spot.instruction].text
    if (imported := _IMPORTED.search(call)) and not imported[1].startswith("_Z"):
        return imported[1][:_LONGEST_NAME]
    return next((title for start, title in _LIBRARIES.items() if spot.library.startswith(start)), _OTHER)


def _command_times(samples: Samples) -> dict[str, float]:
    """Returns the least time of each command, under a name that has its place in the session."""
    times = defaultdict(list)
    for run in samples.commands:
        for number, command in enumerate(run, 1):
            times[f"{command.type[:_LONGEST_NAME]} (command {number} of {len(run)})"].append(max(command.ns, 0))
    return {name: min(each) for name, each in times.items()}


def _greatest(weights: Mapping[_Key, float], total: float = 0) -> Iterator[tuple[_Key, float]]:
    total = total or sum(weights.values()) or 1
    for key in sorted(weights, key=weights.__getitem__, reverse=True)[:_MOST_OF_A_KIND]:
        if weights[key] >= _LEAST_SHARE * total:
            yield key, round(weights[key] / total, 3)
