import pytest

from mkb import MkbError
from mkb.solvers.prompting import PROMPTS
from mkb.solvers.providers.retries import ATTEMPTS
from tests.scripted_model import Fail, ScriptedModel, fenced
from tests.support import relu_source, relu_task, relu_tasks

GOOD = fenced(relu_source())
KEY = "sk-scripted-0123456789"


def test_the_options_and_the_task_reach_the_model(run):
    with ScriptedModel("no code") as server:
        run("oneshot", server, model="my-own-model", temperature=0.7, reasoning_effort="high", max_tokens=321)

    request = server.requests[0]
    assert (request["model"], request["temperature"], request["reasoning_effort"]) == ("my-own-model", 0.7, "high")
    assert request["max_tokens"] == 321
    assert relu_task().describe() in server.prompts[0]
    assert "[3, 7]" not in server.prompts[0]


def test_a_lasting_outage_is_no_verdict_and_resuming_tries_again(run):
    with ScriptedModel(Fail(503, "down for repairs")) as server:
        stopped = run("oneshot", server, tasks=relu_tasks(5))
        asked = len(server.requests)
        server.answers = ["no code"]
        resumed = run("oneshot", server, tasks=relu_tasks(5))

    assert (stopped.complete, stopped.incomplete, stopped.fcr, asked) == (False, 5, 0, 3 * ATTEMPTS)
    assert "down for repairs" in stopped.results[0].message
    assert (resumed.complete, resumed.incomplete) == (True, 0)


def test_a_dummy_key_is_not_cut_out_of_a_kernel(run, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "12345678")

    with ScriptedModel(fenced(relu_source(top="float c = 0.12345678f;"))) as server:
        assert run("oneshot", server).fcr == 1


def test_no_key_reaches_the_runs_files(run, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)

    with ScriptedModel(f"Your key is {KEY}.", Fail(500, f"bad {KEY}")) as server:
        run("oneshot", server, samples=2, api_base=server.url.replace("//", "//user:hunter2@"))

    stored = "".join(path.read_text() for path in tmp_path.rglob("*.json"))
    assert "Your key is" in stored
    assert KEY not in stored
    assert "hunter2" not in stored


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"model": "anthropic/claude-sonnet-5-5"}, "set ANTHROPIC_API_KEY"),
        ({"model": "openai/gpt-6.2-sol"}, "set OPENAI_API_KEY"),
        ({"model": "nobodys-model"}, "put the provider first"),
        ({"model": "x", "api_base": "localhost:80"}, "must be a URL"),
        ({}, "needs --model"),
    ],
)
def test_what_is_missing_is_named_before_anything_is_sent(run, options, says):
    with pytest.raises(MkbError, match=says):
        run("oneshot", **options)


def test_a_run_that_stopped_before_any_result_can_start_again_differently(run):
    with ScriptedModel(Fail(404, "no such model"), "no code") as server:
        with pytest.raises(MkbError, match="check --model"):
            run("oneshot", server, model="openai/typo")

        assert run("oneshot", server).settings.model == "openai/scripted"


def test_a_user_can_replace_a_prompt(run, tmp_path):
    (tmp_path / "write.md.j2").write_text("Write {{ task.operator }} in rhyme.")

    with ScriptedModel("no code") as server:
        run("oneshot", server, prompts=str(tmp_path))

    assert server.prompts == ["Write Relu in rhyme."]


@pytest.mark.parametrize(
    ("name", "text", "says"),
    [
        ("write.md.j2", "{{ tusk }}", "'tusk' is undefined; it is given task"),
        ("repair.md.j2", "\n{% if %}", "repair.md.j2:2"),
        ("wirte.md.j2", "", f"from {PROMPTS}; did you mean write.md.j2"),
    ],
)
def test_a_mistake_in_a_prompt_is_named_before_a_reply_is_paid_for(run, tmp_path, name, text, says):
    (tmp_path / name).write_text(text)

    with ScriptedModel("") as server, pytest.raises(MkbError) as error:
        run("oneshot", server, prompts=str(tmp_path))

    assert says in error.value.message
    assert not server.requests
