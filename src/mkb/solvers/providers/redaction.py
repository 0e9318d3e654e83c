"""Removes keys from what a server says. Servers quote a key that they dislike, and what they say gets stored."""

import os
import re


def redacted(text: str, shortest: int = 8) -> str:
    for name, value in os.environ.items():
        if len(value) >= shortest and re.search("KEY|TOKEN|SECRET|PASSWORD", name):
            text = text.replace(value, f"[{name}]")
    return re.sub(r"(?<=://)[^/\s@]+@", "", text)


def quoted(text: str) -> str:
    """Returns a server's words as one short line for a message."""
    return " ".join(redacted(text).split())[:500]
