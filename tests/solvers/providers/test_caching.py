import json

import pytest

from mkb.solvers.providers.table import entry_of
from tests.scripted_model import USAGE, Say, ScriptedModel

CLAUDE = "anthropic/claude-haiku-4-5"
PARTS = ["# The rules\nBe right.\n", "# The task\nRelu\n", "# Your job\nWrite it.\n# The task\n"]


def sent(ask, model, **options):
    with ScriptedModel("text") as server:
        reply = ask(server, model, prompts=["".join(PARTS)], **{"solver": "moka"} | options)
    assert server.prompts == [reply.prompt[0].content] == ["".join(PARTS)]
    return server.requests[0]


@pytest.mark.parametrize("model", [CLAUDE, "openrouter/anthropic/claude-haiku-4.5"])
def test_claude_is_told_where_the_text_of_a_run_and_of_a_task_end(ask, model):
    parts = sent(ask, model)["messages"][0]["content"]

    assert [part["text"] for part in parts] == PARTS
    assert [part.get("cache_control") for part in parts] == [{"type": "ephemeral"}] * 2 + [None]


@pytest.mark.parametrize("model", ["openai/gpt-4o", "gemini/gemini-3.8-flash", "hosted_vllm/mine"])
def test_a_provider_that_caches_by_itself_gets_no_marks(ask, model):
    assert "cache" not in json.dumps(sent(ask, model)).lower()


def test_a_prompt_that_is_sent_once_is_not_written_to_a_cache(ask):
    assert "cache" not in json.dumps(sent(ask, CLAUDE, solver="oneshot"))
    assert "cache" in json.dumps(sent(ask, CLAUDE, solver="oneshot", samples=2))


def test_claudes_reads_and_writes_of_the_cache_are_counted_and_have_their_own_prices(ask):
    usage = {"input_tokens": 300, "cache_read_input_tokens": 5000, "cache_creation_input_tokens": 2000}
    price = entry_of(CLAUDE)

    with ScriptedModel(Say("text", usage=usage)) as server:
        reply = ask(server, CLAUDE)

    assert (reply.prompt_tokens, reply.cached_tokens, reply.estimated) == (7300, 5000, False)
    assert reply.cost_usd == pytest.approx(
        300 * price["input_cost_per_token"]
        + 5000 * price["cache_read_input_token_cost"]
        + 2000 * price["cache_creation_input_token_cost"]
        + 100 * price["output_cost_per_token"]
    )


@pytest.mark.parametrize(
    ("model", "counts"),
    [
        ("openai/gpt-4o", {"prompt_tokens_details": {"cached_tokens": 900}}),
        ("deepseek/deepseek-chat", {"prompt_cache_hit_tokens": 900}),
    ],
)
def test_tokens_that_a_provider_cached_by_itself_are_counted_and_cost_less(ask, model, counts):
    price = entry_of(model)

    with ScriptedModel(Say("text", usage=USAGE | counts)) as server:
        reply = ask(server, model)

    assert (reply.prompt_tokens, reply.cached_tokens) == (1000, 900)
    assert reply.cost_usd == pytest.approx(
        100 * price["input_cost_per_token"]
        + 900 * price["cache_read_input_token_cost"]
        + 100 * price["output_cost_per_token"]
    )
