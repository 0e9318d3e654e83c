"""The one form that every failed request takes, before it is sorted."""

from collections.abc import Mapping
from typing import Literal

Kind = Literal["answered", "silent", "unreachable", "unreadable"]


class Rejection(Exception):
    """What a server said in place of a reply. A reply that broke off counts as a server's error."""

    def __init__(
        self, text: str, status: int = 502, headers: Mapping[str, str] | None = None, kind: Kind = "answered"
    ) -> None:
        super().__init__(text)
        self.text, self.status, self.kind = text, status, kind
        self.headers = {name.lower(): value for name, value in (headers or {}).items()}
