"""Reads a reply that revises a kernel: by edits or whole files, and in one variant or several."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from mkb.kernels.kernel import SOURCE_SUFFIXES, Form, Kernel
from mkb.runs.records import Reply
from mkb.solvers.edits import BadEdit, Edit, apply, has_edits, split_at_edits
from mkb.solvers.mnn_form.reply_files import files_in
from mkb.solvers.replies import CUT_OFF, Malformed, checked_kernel, extract_source, is_kernel, without_reasoning

MOST_VARIANTS = 3

_HEADING = re.compile(r"^(?:#+ *\**|\*\*)Variant\b *\w?\b[ *:.)-]*(.*?)[ *]*$", re.MULTILINE | re.IGNORECASE)
_MOST_PROBLEMS = 5


@dataclass(frozen=True)
class Variant:
    name: str  # Empty where the reply has no variants.
    kernel: Kernel


def variants_in(reply: Reply, form: Form, base: Kernel) -> list[Variant]:
    """Returns the kernels that a reply makes of `base`, which are none if it has neither edits nor whole files.

    What stands before the first variant's heading belongs to every variant. Raises Malformed if an edit does not apply.
    """
    answer = without_reasoning(reply.text)
    if reply.cut_off and has_edits(answer):  # Some of the edits would make a kernel that nobody wrote.
        raise Malformed(CUT_OFF)
    shared, *sections = _HEADING.split(answer)
    reader = _Reader(form, reply.cut_off)
    common = reader.revised(shared, base.files)
    revised = [
        (name, reader.revised(text, common or base.files) or common)
        for name, text in zip(sections[::2], sections[1::2], strict=True)
    ]
    if reader.problems:
        raise Malformed(".\n".join(reader.problems[:_MOST_PROBLEMS]))
    variants: dict[str, Variant] = {}
    for name, files in revised or [("", common)]:
        if files:
            kernel = checked_kernel(files, form)
            variants.setdefault(kernel.hash, Variant(name, kernel))
    return list(variants.values())[:MOST_VARIANTS]


class _Reader:
    """Reads the sections of one reply, and collects what is wrong with its edits, which it numbers throughout."""

    def __init__(self, form: Form, cut_off: bool) -> None:
        self._form, self._cut_off = form, cut_off
        self._numbers: Iterator[int] = itertools.count(1)
        self.problems: list[str] = []

    def revised(self, text: str, base: Mapping[str, str]) -> Mapping[str, str] | None:
        """Returns the files as a section leaves them, or None if the section has no code."""
        try:
            pieces = list(split_at_edits(text))
        except BadEdit as problem:
            raise Malformed(str(problem)) from None
        files = None
        for piece in pieces:
            if not isinstance(piece, Edit):
                files = self._whole(piece, files or base) or files
                continue
            number = next(self._numbers)
            try:
                files = apply(piece, files or base)
            except BadEdit as problem:
                self.problems.append(f"edit {number} does not apply, since {problem}")
        return files

    def _whole(self, text: str, base: Mapping[str, str]) -> dict[str, str]:
        if self._form == "mnn":
            return files_in(text, base, cut_off=self._cut_off)
        source = extract_source(text)
        if not (source and is_kernel(source)):
            return {}
        return {name: text for name, text in base.items() if not name.endswith(SOURCE_SUFFIXES)} | {
            "kernel.cpp": source
        }
