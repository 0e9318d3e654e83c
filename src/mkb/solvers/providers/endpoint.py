"""Decides which server each of a run's models is asked at, and with which key.

A provider's key goes to that provider, or to the address in that provider's own variable. It never goes to --api-base.
"""

import os
import re
from dataclasses import dataclass, field

from mkb.errors import MkbError
from mkb.runs.settings import Settings
from mkb.solvers.providers.loading import litellm
from mkb.solvers.providers.table import entry_of, provider_of

API_BASE_KEY = "MKB_API_BASE_KEY"

_SELF_HOSTED = ("custom_openai", "hosted_vllm", "litellm_proxy", "llamafile", "lm_studio", "ollama_chat", "openai_like")
# These providers find credentials in files and roles too, so an empty environment proves nothing.
_AMBIENT_CREDENTIALS = ("bedrock", "sagemaker", "vertex_ai")
_NO_KEY = "none"  # Given no key at all, litellm looks for one in the environment.


@dataclass(frozen=True)
class Endpoint:
    route: str  # The model's name for litellm.
    provider: str
    key_variable: str
    api_base: str | None = None
    api_key: str | None = field(default=None, repr=False)  # None leaves it to litellm to find the provider's key.


def endpoint_of(name: str, settings: Settings) -> Endpoint:
    """Returns the server and key for a model. Raises MkbError, with the cure, for an unknown name or bad --api-base."""
    if settings.api_base and not re.match(r"https?://\S+$", settings.api_base):
        raise MkbError("bad_option", "--api-base must be a URL, like http://localhost:8000/v1")
    api_base = settings.api_base if settings.api_base and _is_at_api_base(name, settings) else None
    route = _route(name) if api_base or provider_of(name) else name
    provider = provider_of(route)
    if not provider:
        raise MkbError(
            "unknown_model",
            f"litellm does not know who serves '{name}'; put the provider first, as in openai/{name} or "
            "anthropic/NAME, or give your own server's --api-base",
        )
    if api_base and provider.startswith(_AMBIENT_CREDENTIALS):
        raise MkbError(
            "bad_option",
            f"{name} would send your cloud credentials to --api-base; remove it, and to use another address set "
            f"litellm's variable for {provider}",
        )
    if api_base:
        return Endpoint(route, provider, API_BASE_KEY, api_base, os.environ.get(API_BASE_KEY) or _NO_KEY)
    variable = f"{provider.removesuffix('_chat').upper()}_API_KEY"
    return Endpoint(route, provider, variable, api_key=_own_key(route, provider, variable))


def check_key(name: str, endpoint: Endpoint) -> None:
    """Checks that the provider's key is in the environment. Raises MkbError if not."""
    if endpoint.api_base or endpoint.provider.startswith(_SELF_HOSTED + _AMBIENT_CREDENTIALS):
        return
    if missing := [key for key in litellm().validate_environment(endpoint.route)["missing_keys"] if "BASE" not in key]:
        raise MkbError("no_api_key", f"{name} needs an API key; set {' or '.join(missing)} in the environment")


def _own_key(route: str, provider: str, variable: str) -> str | None:
    """Returns the key for a provider that speaks OpenAI's protocol, to which litellm might send OPENAI_API_KEY."""
    if provider == "openai" or provider not in (*_SELF_HOSTED, *litellm().openai_compatible_providers):
        return None
    found = litellm().get_llm_provider(route)[2]
    borrowed = found == os.environ.get("OPENAI_API_KEY")
    return os.environ.get(variable) or (None if borrowed else found) or _NO_KEY


def _is_at_api_base(name: str, settings: Settings) -> bool:
    """Returns whether --api-base is meant for a model.

    The address is for the run's self-hosted models. In a run that has none, it replaces the first model's provider.
    """
    models = [model for model in settings.models if not model.startswith("replay:")] or [name]
    if any(map(_is_self_hosted, models)):
        return _is_self_hosted(name)
    return provider_of(name) == provider_of(models[0])


def _is_self_hosted(name: str) -> bool:
    route = _route(name)
    provider = provider_of(route)
    return provider in _SELF_HOSTED or (provider == "openai" and not entry_of(route))


def _route(name: str) -> str:
    # litellm's `ollama/` uses an older interface, and calls a reply that was cut off finished.
    return re.sub("^ollama/", "ollama_chat/", name) if provider_of(name) else f"openai/{name}"
