"""Tells when two kernels are the same code, whatever their comments, their layout and the names that they declare."""

from mkb.frozen import digest
from mkb.kernels.kernel import Kernel
from mkb.kernels.tokens import Token, tokenize

# A name after one of these words is being used, and not declared.
_BEFORE_A_USE = frozenset({"case", "delete", "do", "else", "new", "return", "sizeof", "throw"})
_BEFORE_A_DECLARATION = frozenset({"class", "define", "enum", "struct", "union"})
# These words can stand where a declared name would, as in `(unsigned long)`.
_KEYWORDS = frozenset({"bool", "char", "const", "constexpr", "double", "float", "int", "long", "short", "unsigned"})


def fingerprint(kernel: Kernel) -> str:
    """Returns a hash of the kernel's tokens, in which each name that it declares is replaced by a number.

    Other names stay, so a kernel that calls another intrinsic or library function is other code.
    """
    edge = Token("symbol", ";")
    tokens = [edge, *(token for _, text in sorted(kernel.files.items()) for token in tokenize(text)), edge]
    spellings: dict[str, str] = {}
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if token.kind == "name" and token.text not in spellings:
            spellings[token.text] = f"@{len(spellings)}" if _is_declared(before, token, after) else token.text
        elif token.kind == "directive":
            spellings[token.text] = "".join(token.text.split())
    return digest(" ".join(spellings.get(token.text, token.text) for token in tokens))


def _is_declared(before: Token, name: Token, after: Token) -> bool:
    """Guesses from a name's first neighbours whether the kernel declares it there."""
    if name.text in _KEYWORDS or name.text.startswith("_") or name.text.endswith("_t"):
        return False
    if before.text in _BEFORE_A_DECLARATION:
        return True
    if before.kind == "name":
        return before.text not in _BEFORE_A_USE and after.text in "=;,)[{("
    return before.text in "*&>," and after.text in "=;,)[{"
