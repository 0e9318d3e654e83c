"""Reads a chat completion in the shapes that servers give it: streamed or whole, as text or in parts."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import ConfigDict, NonNegativeInt, ValidationError, field_validator

from mkb.frozen import Frozen

# Finish reasons, in lower case.
_BROKEN = {"abort", "aborted", "error", "insufficient_system_resource", "malformed_response", "network_error"}
_CUT_OFF = {"length", "max_tokens", "model_length", "model_context_window_exceeded"}
_FILTERED = {
    *("content_filter", "content_filtered", "refusal", "sensitive", "guardrail_intervened"),
    *("safety", "recitation", "blocklist", "prohibited_content", "spii"),
}
_END_TOKENS = 2  # The most tokens that a model spends on an empty reply.

RejectionKind = Literal["answered", "silent", "unreachable", "unreadable"]


class Rejection(Exception):
    """A server's error in place of a reply. A reply that broke off counts as a server's error."""

    def __init__(
        self, text: str, status: int = 502, headers: Mapping[str, str] | None = None, kind: RejectionKind = "answered"
    ) -> None:
        super().__init__(text)
        self.text, self.status, self.kind = text, status, kind
        self.headers = {name.lower(): value for name, value in (headers or {}).items()}


class TokenCounts(Frozen):
    model_config = ConfigDict(extra="allow")  # Cached and reasoning tokens have their own prices.

    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    cost: float | None = None

    @property
    def cached_tokens(self) -> int:
        """The prompt's tokens that were read from the provider's cache. DeepSeek has a name of its own for them."""
        extra = self.model_extra or {}
        details = extra.get("prompt_tokens_details")
        counts = (
            details.get("cached_tokens") if isinstance(details, dict) else 0,
            extra.get("prompt_cache_hit_tokens"),
        )
        return next((count for count in counts if isinstance(count, int) and count > 0), 0)

    @field_validator("cost", mode="before")
    @classmethod
    def _total(cls, cost: object) -> object:
        return cost.get("total_cost") if isinstance(cost, dict) else cost


class _Part(Frozen):
    type: str = "text"
    text: str | None = None
    refusal: str | None = None
    thinking: "_Content" = None


_Content = str | _Part | list[str | _Part] | None


class _Message(Frozen):
    content: _Content = None
    reasoning_content: _Content = None
    reasoning: _Content = None
    refusal: str | None = None
    tool_calls: list[Any] | None = None


class _Choice(Frozen):
    delta: _Message | None = None
    message: _Message | None = None
    text: str | None = None
    finish_reason: str | None = None
    native_finish_reason: str | None = None
    provider_specific_fields: dict[str, Any] | None = None
    error: Any = None


class _Chunk(Frozen):
    """One event of a stream, or a whole reply."""

    choices: list[_Choice] | None = None
    usage: TokenCounts | None = None
    error: Any = None


@dataclass(frozen=True)
class Completion:
    text: str
    reasoning: str
    cut_off: bool
    filtered: bool
    usage: TokenCounts

    @property
    def answer(self) -> str:
        """Returns the text, or else the reasoning, where some servers put all of a finished reply."""
        return self.text if self.text.strip() or self.cut_off or self.filtered else self.reasoning


def read_body(body: str) -> Completion:
    """Reads the body of a 200 in OpenAI's protocol, whatever content type it was sent as."""
    data = [line.strip() for line in re.findall(r"(?m)^data:(.*)$", body)]
    whole = re.sub(r"(?m)^:.*$", "", body).strip()  # Comments and blank lines only keep a connection alive.
    if not data and not whole:
        raise Rejection("its reply was blank")
    if not data and not whole.startswith("{"):
        raise Rejection(whole, kind="unreadable")
    try:
        chunks = [json.loads(text, strict=False) for text in data or [whole] if text not in ("", "[DONE]")]
    except ValueError:
        raise Rejection("its reply broke off") from None
    if not data and not chunks[0].keys() & {"choices", "error"}:
        raise Rejection(whole, kind="unreadable")
    return read_chunks(chunks, ended=not data or "[DONE]" in data)


def read_chunks(raw: Iterable[object], *, ended: bool) -> Completion:
    """Joins chunks into a completion. A stream that has not `ended` needs a finish reason to count as whole."""
    try:
        chunks = [_Chunk.model_validate(each) for each in raw]
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][:4]))
        raise Rejection(f"{place}: {first['input']!r}", kind="unreadable") from None
    choices = [chunk.choices[0] for chunk in chunks if chunk.choices]
    if errors := [chunk.error for chunk in chunks if chunk.error] + [each.error for each in choices if each.error]:
        raise _rejection(errors[0])
    reasons = {reason.lower() for choice in choices for reason in _reasons(choice) if reason}
    deltas = [choice.delta for choice in choices if choice.delta]
    messages = deltas or [choice.message or _Message(content=choice.text) for choice in choices]
    parts = [part for message in messages for part in _parts(message.content)]
    thoughts = [message.reasoning_content or message.reasoning for message in messages]
    thoughts += [part.thinking or part.text for part in parts if _is_thought(part)]
    completion = Completion(
        text="".join(part.text or "" for part in parts if not _is_thought(part)),
        reasoning="".join(part.text or "" for thought in thoughts for part in _parts(thought)),
        cut_off=bool(reasons & _CUT_OFF),
        filtered=bool(reasons & _FILTERED) or any(m.refusal for m in messages) or any(p.refusal for p in parts),
        usage=next((chunk.usage for chunk in reversed(chunks) if chunk.usage), TokenCounts()),
    )
    if completion.filtered:
        return completion
    if broken := reasons & _BROKEN:
        raise Rejection(f"its reply broke off with the finish reason {min(broken)}")
    if not (reasons or ended):
        raise Rejection("its reply broke off")
    said_nothing = 0 < (completion.usage.completion_tokens or 0) <= _END_TOKENS
    if not (completion.answer.strip() or completion.cut_off or said_nothing or any(m.tool_calls for m in messages)):
        raise Rejection("its reply was empty")
    return completion


def _reasons(choice: _Choice) -> Iterator[str | None]:
    yield choice.finish_reason
    yield choice.native_finish_reason
    yield (choice.provider_specific_fields or {}).get("native_finish_reason")


def _parts(content: _Content) -> list[_Part]:
    listed = content if isinstance(content, list) else [content] if content else []
    return [_Part(text=part) if isinstance(part, str) else part for part in listed]


def _is_thought(part: _Part) -> bool:
    return part.type.startswith(("thinking", "reasoning"))


def _rejection(error: object) -> Rejection:
    """Returns the failure that a router reports inside a 200, with the status that it would have had."""
    text, code = json.dumps(error), str(error.get("code")) if isinstance(error, dict) else ""
    if re.fullmatch(r"[45]\d\d", code):
        return Rejection(text, int(code))
    return Rejection(text, 400 if "invalid_request_error" in text else 502)
