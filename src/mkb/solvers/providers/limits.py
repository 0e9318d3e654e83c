"""Works out how long a model's prompts and replies may be, and which of those limits its server has to be told."""

import math
from dataclasses import dataclass

from mkb.runs.settings import Settings
from mkb.solvers.providers.endpoint import Endpoint
from mkb.solvers.providers.loading import litellm
from mkb.solvers.providers.table import entry_of

_OLLAMA_CONTEXT = 32_768  # Room for our longest prompts. Ollama sets memory aside for all of it.


@dataclass(frozen=True)
class TokenLimits:
    context: float
    max_tokens: int | None
    num_ctx: int | None  # For Ollama, which drops the start of a longer prompt and says nothing.

    @property
    def prompt_tokens(self) -> float:
        return max(0.5 * self.context, self.context - self.max_tokens) if self.max_tokens else 0.75 * self.context


def limits_of(endpoint: Endpoint, settings: Settings) -> TokenLimits:
    entry, max_tokens = entry_of(endpoint.route), settings.max_tokens
    if endpoint.provider == "ollama_chat":
        context = settings.context_tokens or min(_OLLAMA_CONTEXT, _trained_context(endpoint) or _OLLAMA_CONTEXT)
        return TokenLimits(context, max_tokens, num_ctx=context)
    # Where Claude thinks by budget, litellm's own default leaves only 4,096 tokens for the answer.
    if settings.reasoning_effort and "claude" in endpoint.route:
        max_tokens = max_tokens or entry.get("max_output_tokens")
    return TokenLimits(settings.context_tokens or entry.get("max_input_tokens") or math.inf, max_tokens, num_ctx=None)


def _trained_context(endpoint: Endpoint) -> int | None:
    """Returns the longest context that Ollama has for a model, or None if Ollama does not say."""
    try:
        return int(litellm().get_model_info(endpoint.route, api_base=endpoint.api_base)["max_input_tokens"])
    except Exception:  # litellm raises a plain Exception for a model that it does not know.
        return None
