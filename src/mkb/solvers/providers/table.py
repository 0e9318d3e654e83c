"""Looks models up in litellm's table: their providers, limits, prices and retirement dates."""

from datetime import date
from typing import Any

from mkb.errors import did_you_mean
from mkb.solvers.providers.completion import TokenCounts
from mkb.solvers.providers.loading import litellm


def provider_of(name: str) -> str | None:
    try:
        return str(litellm().get_llm_provider(name)[1])
    except litellm().BadRequestError:
        return None


def entry_of(route: str) -> dict[str, Any]:
    """Returns the table's entry for a model, which is empty for a model that is not listed."""
    table = litellm().model_cost
    return dict(table.get(route) or table.get(route.partition("/")[2], {}))


def has_price(route: str) -> bool:
    """Returns whether the cost of a model's replies will be known. OpenRouter states the cost in each reply."""
    return (
        route.startswith("openrouter/") or cost_of(route, TokenCounts(prompt_tokens=1, completion_tokens=1)) is not None
    )


def cost_of(route: str, usage: TokenCounts) -> float | None:
    """Returns a reply's cost in dollars, as its server stated it or else by the table, or None if neither knows."""
    if usage.cost:
        return usage.cost
    if route.startswith("ollama"):  # litellm would ask a server, and then answer 0.
        return None
    try:
        counts = litellm().Usage(**usage.model_dump(exclude={"cost"}, exclude_none=True))
        return float(sum(litellm().cost_per_token(model=route, usage_object=counts))) or None
    except Exception:  # litellm raises a plain Exception for some unknown models, and answers 0 for others.
        return None


def retirement_of(route: str) -> str | None:
    """Returns a sentence that says when a model was retired and names current ones, or None for a current model."""
    entry = entry_of(route)
    if not _is_retired(entry):
        return None
    provider = entry["litellm_provider"]
    current = [
        f"{provider}/{name.removeprefix(f'{provider}/')}"
        for name, other in litellm().model_cost.items()
        if (other.get("litellm_provider"), other.get("mode")) == (provider, "chat") and "deprecation_date" not in other
    ]
    cure = did_you_mean(route, current) or "; name a current model"
    return f"{route} was retired on {entry['deprecation_date']}, by litellm's table{cure}"


def _is_retired(entry: dict[str, Any]) -> bool:
    return "deprecation_date" in entry and str(entry["deprecation_date"]) <= date.today().isoformat()
