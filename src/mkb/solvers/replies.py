"""Finds the answer in a model's reply."""

import itertools
import re
from collections.abc import Mapping

from mkb.errors import MkbError
from mkb.kernels.kernel import Form, Kernel
from mkb.runs.records import Reply
from mkb.solvers.blocks import ELISION, fenced_blocks, is_cpp
from mkb.solvers.mnn_form.reply_files import files_in

CUT_OFF = "the reply was cut off at the token limit"

_REGISTRATION = re.compile(r"\bMKB_KERNEL[ \t]*\([^\n]*\);?")
_RUN = re.compile(r"\brun\s*\(")


class Malformed(ValueError):
    """A reply that cannot be used. The message says why, in words that the model can act on."""


def kernel_in(reply: Reply, form: Form = "portable", base: Kernel | None = None) -> Kernel:
    """Returns the kernel in a reply. Raises Malformed if the reply has no valid kernel.

    In the mnn form, a reply that revises `base` may leave out the files that stay as they are.
    """
    if form == "mnn":
        files = files_in(without_reasoning(reply.text), base.files if base else {}, cut_off=reply.cut_off)
    else:
        files = {"kernel.cpp": source} if (source := extract_source(reply.text)) else {}
    if not files:
        raise Malformed(CUT_OFF if reply.cut_off else "the reply holds no code")
    return checked_kernel(files, form)


def checked_kernel(files: Mapping[str, str], form: Form) -> Kernel:
    """Returns the files as a kernel. Raises Malformed if they are no kernel of that form."""
    try:
        kernel = Kernel(files=files)
    except MkbError as error:
        raise Malformed(error.message) from None
    # The evaluator would run a portable kernel through the adapter, and count it as an operator written for MNN.
    if form == "mnn" and kernel.form != "mnn":
        raise Malformed("the code is not an MNN operator; write it against MNN's API, and register it as MNN does")
    return kernel


def without_reasoning(reply: str) -> str:
    """Returns a reply without its <think> sections.

    Some servers put the opening tag in the prompt, so a reply may have only the closing tag.
    """
    answer = re.split(r"</think(?:ing)?>", reply.replace("\r\n", "\n").replace("\r", "\n"))[-1]
    return re.split(r"<think(?:ing)?>", answer)[0]


def extract_source(reply: str) -> str | None:
    """Returns the last of the most complete kernels in the reply, or else the reply's longest finished piece of C++."""
    answer = without_reasoning(reply)
    blocks = list(fenced_blocks(answer))
    if kernels := [block for block in blocks if is_kernel(block.text)]:
        kernel = max(reversed(kernels), key=lambda block: not ELISION.search(block.text))  # Recaps elide code.
        before = itertools.takewhile(lambda block: block not in kernels, reversed(blocks[: blocks.index(kernel)]))
        # A file that is presented in parts has its includes in the first part.
        parts = [block.text for block in before if is_cpp(block)][::-1]
        return (
            "".join(parts) + kernel.text
            if parts and "#include" in parts[0] and "#include" not in kernel.text
            else kernel.text
        )
    if pieces := [block.text for block in blocks if is_cpp(block)]:
        return max(pieces, key=len)
    start = answer.find("#include")
    end = _REGISTRATION.search(answer, start) if start >= 0 and not blocks else None
    return answer[start : end.end()] + "\n" if end else None


def is_kernel(text: str) -> bool:
    return bool(_REGISTRATION.search(text) and _RUN.search(text))
