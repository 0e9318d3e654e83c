"""Classifies a failed request: an outage, too long a prompt, a filter's refusal, or a problem for the user to fix."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from mkb.errors import Fault, MkbError
from mkb.solvers.providers.completion import Rejection
from mkb.solvers.providers.endpoint import Endpoint
from mkb.solvers.providers.redaction import quoted
from mkb.solvers.providers.table import retirement_of

_PASSING_STATUSES = (408, 409, 425, 429)
# Not "exceeded your current quota", which Gemini also says of a limit for each minute.
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credit|funds)|credit balance|billing[_ ](hard[_ ]limit|not[_ ]active)", re.I
)
_OVERFLOW = re.compile(
    r"context[_ ]?(length|size|window|limit)|(prompt|input) is too long|maximum model length|request too large"
    r"|exceeds the maximum number of tokens",
    re.I,
)
_FILTER = re.compile(r"content[_ ]?(policy|filter|management|exists risk)|moderation|was flagged|data_inspection", re.I)
_BAD_KEY = re.compile(r"api[_ ]key.* (must be set|not valid)|missing credentials", re.I)
_RETRY_DELAY = re.compile(r"retryDelay\W+([\d.]+)s")


class Overflow(Exception):
    """The prompt is longer than the model's context."""


class Filtered(Exception):
    """A content filter refused the prompt."""


class StreamingRefused(Exception):
    """The server takes the request only without `stream`."""


class Outage(Fault):
    """A failure that may be temporary."""

    def __init__(self, message: str, rejection: Rejection) -> None:
        super().__init__("model_unavailable", message)
        self.retry_after_s = _retry_after_s(rejection)
        self.kind = rejection.kind


def failure_of(rejection: Rejection, name: str, endpoint: Endpoint, *, streamed: bool) -> Exception:
    """Returns the exception that stands for a rejected request."""
    status, text, said = rejection.status, rejection.text, quoted(rejection.text)

    def stop(code: str, problem: str) -> MkbError:
        return MkbError(code, f"{problem}. It said: {said}")

    if rejection.kind == "unreadable":
        return stop("bad_reply", f"the reply of {name} is not a chat completion; check the server's address")
    if status == 402 or _NO_CREDIT.search(text):
        return stop("no_credit", f"the account for {name} has no credit; add some, and repeat the command to resume")
    if status == 413 or (status < 500 and _OVERFLOW.search(text)):
        return Overflow(said)
    if status < 500 and status not in (401, 429) and _FILTER.search(text):
        return Filtered()
    # A key that is missing arrives as a server error, which looks as if it might pass.
    if status in (401, 403) or _BAD_KEY.search(text):
        return stop("bad_api_key", f"{name} refused the API key; check {endpoint.key_variable} in the environment")
    if status in (400, 404, 410) and not endpoint.api_base and (retirement := retirement_of(endpoint.route)):
        return MkbError("unknown_model", f"{retirement} (the server said: {said})")
    if status in (404, 410):
        return stop(
            "unknown_model", f"the server does not know {name}, or has retired it; check --model and --api-base"
        )
    if status in (400, 422) and streamed and re.search(r"\bstream", text, re.I):
        return StreamingRefused()
    if status < 500 and status not in _PASSING_STATUSES:
        return stop("model_refused", f"{name} refused the request; check the model's options")
    if rejection.kind == "unreachable":
        return Outage(
            f"the server of {name} cannot be reached; check that it is up, and its address: {said}", rejection
        )
    return Outage(f"{name} is {'over its rate limit' if status == 429 else 'not answering'}: {said}", rejection)


def _retry_after_s(rejection: Rejection) -> float | None:
    """Returns the wait that a server asked for, in any of the ways that servers ask."""
    after, delay = rejection.headers.get("retry-after", ""), _RETRY_DELAY.search(rejection.text)
    for number, unit_s in ((rejection.headers.get("retry-after-ms", ""), 1e-3), (after, 1), (delay and delay[1], 1)):
        if number and re.fullmatch(r"\d+(\.\d+)?", number):
            return float(number) * unit_s
    with suppress(ValueError):
        return max(1, parsedate_to_datetime(after).timestamp() - time.time())
    return None
