import pytest

from mkb import MkbError
from mkb.solvers.providers.table import entry_of
from tests.scripted_model import ScriptedModel


@pytest.mark.parametrize("provider", ["ollama", "ollama_chat"])
@pytest.mark.parametrize(("context_tokens", "sent"), [(None, 32_768), (50_000, 50_000)])
def test_ollama_is_told_its_context(ask, provider, context_tokens, sent):
    with ScriptedModel("text") as server:
        ask(server, f"{provider}/coder", context_tokens=context_tokens)

    assert server.requests[0]["options"]["num_ctx"] == sent


def test_ollama_is_never_sent_a_prompt_that_it_would_cut(ask):
    with ScriptedModel("text") as server, pytest.raises(MkbError, match="--context-tokens"):
        ask(server, "ollama/coder", prompts=["word " * 1000], context_tokens=1000)

    assert not server.requests


def test_a_claude_that_thinks_by_budget_keeps_its_longest_reply(ask):
    claude = "anthropic/claude-haiku-4-5"

    with ScriptedModel("text") as server:
        ask(server, claude, reasoning_effort="high")
        ask(server, claude, reasoning_effort="high", max_tokens=9000)

    assert server.requests[0]["thinking"]["budget_tokens"]
    assert [request["max_tokens"] for request in server.requests] == [entry_of(claude)["max_output_tokens"], 9000]
