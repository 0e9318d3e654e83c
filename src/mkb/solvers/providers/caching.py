"""Marks the shared start of a prompt, for the providers that cache only what is marked.

Most providers find a repeated start by themselves. Gemini does too, and litellm would turn a mark into a stored cache
that is rented by the hour.
"""

import itertools
import re

from mkb.solvers.chat import Prompt
from mkb.solvers.providers.endpoint import Endpoint
from mkb.solvers.providers.table import entry_of

# A run's prompts are the same up to the first of these headings, and a task's up to the second.
_HEADINGS = re.compile(r"^# (?:The task|Your job)$", re.MULTILINE)
_MARK = {"cache_control": {"type": "ephemeral"}}


def needs_marks(endpoint: Endpoint) -> bool:
    if endpoint.route.startswith(("anthropic/", "openrouter/anthropic/")):
        return True
    entry = {} if endpoint.api_base else entry_of(endpoint.route)  # A user's own server may take only plain text.
    is_claude = "claude" in endpoint.route and entry.get("supports_prompt_caching")
    return bool(is_claude or entry.get("supports_prompt_cache_breakpoint"))


def messages_of(prompt: Prompt, *, marked: bool) -> list[dict[str, object]]:
    """Returns a prompt's messages as litellm takes them. With marks, the first message is the same text in parts."""
    first, *rest = prompt
    ends = [match.start() for match in _HEADINGS.finditer(first.content) if match.start()][:2]
    if not (marked and ends):
        return [message.model_dump() for message in prompt]
    parts = [
        {"type": "text", "text": first.content[start:end]} | (_MARK if end else {})
        for start, end in itertools.pairwise([0, *ends, None])
    ]
    return [{"role": first.role, "content": parts}, *(message.model_dump() for message in rest)]
