import csv

import pytest

from mkb.reports.csv import render_csv
from mkb.reports.html import render_html
from tests.scripted_model import Fail, Say, ScriptedModel, events, fenced
from tests.support import relu_source

MODERATED = Fail(403, 'some/model requires moderation on OpenAI. Your input was flagged for "violence".')


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        ("openai/scripted", Say(None, "content_filter")),
        ("openai/scripted", Say(None, beside={"refusal": "I cannot help with that."})),
        ("openai/scripted", Say(None, "RECITATION", streams=False)),
        ("openai/scripted", Fail(400, "Rejected.", details={"code": "content_policy_violation"})),
        ("openai/scripted", events({"error": {"type": "invalid_request_error", "code": "content_filter"}})),
        ("openrouter/some/model", MODERATED),
        ("anthropic/claude-haiku-4-5", Say(None, "refusal")),
        ("anthropic/claude-haiku-4-5", Fail(400, "Output blocked by content filtering policy")),
        ("gemini/gemini-3.8-flash", Say(None, "SAFETY")),
        ("gemini/gemini-3.8-flash", Say("half a", "RECITATION")),
    ],
)
def test_a_filter_is_recognised_in_each_providers_words(ask, model, answer):
    with ScriptedModel(answer) as server:
        assert (ask(server, model).filtered, len(server.requests)) == (True, 1)


def test_a_filter_ends_only_that_try_and_the_report_counts_it(run, tmp_path):
    broken = fenced(relu_source(top="oops"))
    with ScriptedModel(Say(None, "content_filter"), MODERATED, broken, Say(None, "refusal")) as server:
        report = run("moka", server, samples=3, iterations=5)
    replayed = run("moka", model=f"replay:{tmp_path / 'run'}", out="replay", samples=3, iterations=5)

    assert (report.complete, report.results[0].status, len(server.requests)) == (True, "compile_error", 4)
    assert (report.usage.filtered, replayed.usage.filtered, report.usage.prompt_tokens) == (3, 3, 3000)
    assert "content filter" in report.records[0].samples[0].ending
    assert "3 tries were ended by" in render_html([report])
    assert next(csv.DictReader(render_csv([report]).splitlines()))["filtered"] == "3"
