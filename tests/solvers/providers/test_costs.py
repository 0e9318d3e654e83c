import json

import pytest

from mkb import MkbError
from mkb.reports.tables import comparable_groups
from mkb.runs.folder import RunFolder
from mkb.runs.metrics import Report, report_on
from mkb.solvers.providers.table import entry_of
from tests.scripted_model import USAGE, Say, ScriptedModel


@pytest.mark.parametrize("model", ["openai/scripted", "hosted_vllm/mine", "openrouter/some/model", "ollama/coder"])
def test_a_price_that_nobody_knows_is_unknown(ask, model):
    with ScriptedModel("text") as server:
        assert ask(server, model).cost_usd is None


@pytest.mark.parametrize("model", ["openai/gpt-4o", "anthropic/claude-haiku-4-5", "gemini/gemini-3.8-flash"])
def test_a_listed_model_costs_what_the_table_says(ask, model):
    prices = entry_of(model)

    with ScriptedModel("text") as server:
        cost = ask(server, model).cost_usd

    assert cost == pytest.approx(1000 * prices["input_cost_per_token"] + 100 * prices["output_cost_per_token"])


def test_the_cost_that_openrouter_states_counts_and_allows_a_budget(ask):
    with ScriptedModel(Say("text", usage=USAGE | {"cost": 0.125})) as server:
        assert ask(server, "openrouter/some/model", run_usd=1).cost_usd == 0.125


@pytest.mark.parametrize("model", ["hosted_vllm/mine", "ollama/coder"])
def test_a_budget_in_dollars_is_refused_for_an_unknown_price(ask, model):
    with ScriptedModel("text") as server, pytest.raises(MkbError, match="no price is known"):
        ask(server, model, task_usd=1)

    assert not server.requests


def test_a_zero_that_was_stored_for_an_unknown_price_is_read_as_unknown(run, tmp_path):
    with ScriptedModel("no code") as server:
        stored = run("oneshot", server).model_dump(mode="json")
    (path,) = (tmp_path / "run" / "tasks").iterdir()
    record = json.loads(path.read_text())
    record["samples"][0]["steps"][0]["cost_usd"] = stored["usage"]["cost_usd"] = 0.0
    path.write_text(json.dumps(record))

    report = report_on(RunFolder(tmp_path / "run"))

    assert report.records[0].samples[0].replies[0].cost_usd is None
    assert comparable_groups([report])[0].notes()[-1].endswith("cost unknown.")
    assert Report.model_validate(stored).usage.cost_usd is None


@pytest.mark.parametrize("usage", [None, {"prompt_tokens": 0, "completion_tokens": 0}])
def test_tokens_that_a_server_does_not_count_are_estimated_so_that_budgets_bind(run, usage):
    with ScriptedModel(Say("x" * 300, beside={"reasoning_content": "y" * 600}, usage=usage)) as server:
        report = run("oneshot", server, samples=5, task_tokens=500)

    assert (len(server.requests), report.usage.completion_tokens) == (1, 300)
    assert report.usage.prompt_tokens == pytest.approx(len(server.prompts[0]) / 3, abs=2)
    assert "are estimates" in comparable_groups([report])[0].notes()[0]
