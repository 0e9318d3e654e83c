"""Turns the bytes of users' files into text."""

import codecs

import webencodings

codecs.register_error("as-cp1252", lambda bad: (bad.object[bad.start : bad.end].decode("cp1252", "replace"), bad.end))  # type: ignore[union-attr]


def decode(data: bytes) -> str:
    """Returns the text of a file in UTF-8, in Windows-1252 or in what its BOM says, with plain line feeds."""
    text: str = webencodings.decode(data, "utf-8", "as-cp1252")[0]
    return text.replace("\r\n", "\n").replace("\r", "\n")
