"""Preprocesses MNN's headers so that a parser can read them, keeping each line at its number."""

import re

from mkb.kernels.tokens import without

# The macros that are defined when a kernel is compiled, whatever the target.
_DEFINED = {"MNN_USE_THREAD_POOL", "MNN_SUPPORT_QUANT_EXTEND", "__cplusplus", "__GNUC__"}
_CONDITION = re.compile(r"\s*#\s*(ifdef|ifndef|if|elif|else|endif)\b(.*)")
_DECORATION = re.compile(
    r"(?<!#define )\b(?:MNN_PUBLIC|FLATBUFFERS_FINAL_CLASS|HALIDE_ALWAYS_INLINE|HALIDE_ATTRIBUTE_ALIGN\(\d\))(?!\w) ?"
)


def preprocess(source: str) -> str:
    """Returns the source without comments, branches that are not compiled, or macros that decorate a declaration."""
    code = without(source, "comment")
    lines = []
    branches: list[list[bool]] = []  # For each open #if, whether each of its branches so far is the one taken.
    for line in _DECORATION.sub("", code).split("\n"):
        directive = _CONDITION.match(line)
        word, condition = directive.groups() if directive else ("", "")
        if word.startswith("if"):
            branches.append([_holds(condition) != (word == "ifndef")])
        elif word.startswith("el") and branches:
            branches[-1].append(not any(branches[-1]) and (word == "else" or _holds(condition)))
        elif word and branches:
            branches.pop()
        lines.append(line.rstrip() if not word and all(taken[-1] for taken in branches) else "")
    return "\n".join(lines)


def _holds(condition: str) -> bool:
    """Evaluates an #if condition as plain as MNN's: names that are defined or not, joined by && and ||."""

    def term(text: str) -> bool:
        return bool(_DEFINED.intersection(re.findall(r"\w+", text))) != text.strip(" (").startswith("!")

    return any(all(map(term, alternative.split("&&"))) for alternative in condition.split("||"))
