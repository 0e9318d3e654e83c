"""Sends one request through litellm, and returns its completion or raises a Rejection.

Replies in OpenAI's protocol are read from the HTTP response itself. From a stream, litellm drops content in parts,
refusals, the details of errors, and the whole reply of a server that ignores `stream`, all without a word.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

import httpx

from mkb.solvers.providers.completion import Completion, Rejection, RejectionKind, read_body, read_chunks
from mkb.solvers.providers.endpoint import Endpoint
from mkb.solvers.providers.loading import litellm

# These providers speak OpenAI's protocol through litellm's own HTTP client.
# Most others go through OpenAI's client, which uses `client_session`.
OWN_CLIENT = ("deepseek", "fireworks_ai", "groq", "hosted_vllm", "mistral", "openrouter", "together_ai", "xai")
LONGEST_REPLY_S: float = 2 * 3600  # Keep-alives alone could go on for ever.


@dataclass
class _Capture:
    """The response to the request that this thread has under way."""

    deadline: float
    response: httpx.Response | None = None
    body: str = ""


_capture: ContextVar[_Capture | None] = ContextVar("capture", default=None)


def complete(
    endpoint: Endpoint, messages: Sequence[object], options: Mapping[str, object], *, stream: bool, silence_s: float
) -> Completion:
    client, capture = _client(), _Capture(deadline=time.monotonic() + LONGEST_REPLY_S)
    request = {
        "model": endpoint.route,
        "api_base": endpoint.api_base,
        "api_key": endpoint.api_key,
        "messages": messages,
        "timeout": silence_s,
        "max_retries": 0,
        "client": client if endpoint.provider in OWN_CLIENT else None,
        **({"stream": True, "stream_options": {"include_usage": True}} if stream else {}),
        **options,
    }
    chunks, token = [], _capture.set(capture)
    try:
        result = litellm().completion(**{name: value for name, value in request.items() if value is not None})
        if not capture.response:
            for chunk in result if stream else [result]:
                _check(capture.deadline)
                chunks.append(chunk.model_dump(warnings=False))
    except Exception as error:  # litellm's errors share no narrower base.
        if not capture.response:
            raise _rejection(error) from None
    finally:
        _capture.reset(token)
    if not capture.response:
        return read_chunks(chunks, ended=True)
    if capture.response.is_error:
        raise Rejection(capture.body, capture.response.status_code, capture.response.headers)
    return read_body(capture.body)


@cache
def _client() -> Any:
    handler = litellm().HTTPHandler()  # litellm's handler has the user's settings for proxies and certificates.
    handler.client.event_hooks["response"].append(_keep)
    litellm().client_session = handler.client
    return handler


def _keep(response: httpx.Response) -> None:
    capture = _capture.get()
    if capture and response.url.path.endswith("/chat/completions") and not response.is_redirect:
        body = bytearray()
        for piece in response.iter_bytes():
            _check(capture.deadline)
            body += piece
        capture.response, capture.body = response, body.decode("utf-8-sig", errors="replace")


def _check(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise httpx.ReadTimeout(f"the reply had not ended after {LONGEST_REPLY_S:,.0f} s")


def _rejection(error: Exception) -> Rejection:
    causes = list(_causes(error))
    kind: RejectionKind = "answered"
    if any(isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout) for cause in causes):
        kind = "unreachable"
    elif any(isinstance(cause, httpx.TimeoutException) for cause in causes):
        return Rejection("it fell silent, or its reply never ended", 504, kind="silent")
    headers = getattr(error, "litellm_response_headers", None)
    return Rejection(str(error), getattr(error, "status_code", None) or 500, headers, kind)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
