import json

import pytest

from mkb import MkbError
from mkb.solvers.providers.transport import OWN_CLIENT
from tests.scripted_model import USAGE, Fail, Raw, Say, ScriptedModel, events, fenced
from tests.support import relu_source

TEXT = "line one\nline two é\n"
THOUGHT = {"type": "thinking", "thinking": [{"type": "text", "text": "a draft"}]}
WHOLE = json.dumps({"choices": [{"message": {"content": TEXT}}], "usage": USAGE}, indent=1)


@pytest.mark.parametrize("streams", [True, False])
@pytest.mark.parametrize(
    ("content", "beside"),
    [
        (TEXT, {}),
        (TEXT, {"reasoning_content": "a draft"}),
        ([THOUGHT, {"type": "text", "text": TEXT[:4]}, {"type": "text", "text": TEXT[4:]}], {}),
        (None, {"reasoning_content": TEXT}),
        ("\n\n", {"reasoning": TEXT}),
    ],
)
def test_the_answer_is_found_wherever_a_server_puts_it(ask, content, beside, streams):
    with ScriptedModel(Say(content, beside=beside, streams=streams)) as server:
        reply = ask(server)

    assert (reply.text, reply.prompt_tokens, reply.completion_tokens, reply.estimated) == (TEXT, 1000, 100, False)
    assert [request["stream"] for request in server.requests] == [True]


@pytest.mark.parametrize(
    "answer",
    [
        Raw("\n\n\n" + WHOLE),
        Raw(": PROCESSING\n\n" + WHOLE, "text/event-stream"),
        Raw(json.dumps({"choices": [{"text": TEXT, "finish_reason": "stop"}]})),
        Raw(events({"choices": [{"delta": {"content": TEXT}}]}).body.replace("\n\n", "\r\n\r\n") + "data:[DONE]\r\n"),
    ],
)
def test_keep_alives_and_missing_fields_do_not_hide_an_answer(ask, answer):
    with ScriptedModel(answer) as server:
        assert ask(server).text == TEXT


@pytest.mark.parametrize("provider", [*OWN_CLIENT, "lm_studio", "litellm_proxy"])
def test_a_server_that_ignores_stream_is_read_under_any_providers_name(ask, provider):
    with ScriptedModel(Say(TEXT, streams=False)) as server:
        assert (ask(server, f"{provider}/scripted", api_base=server.url).text, len(server.requests)) == (TEXT, 1)


@pytest.mark.parametrize("model", ["anthropic/claude-haiku-4-5", "gemini/gemini-3.8-flash", "ollama/coder"])
def test_other_protocols_are_streamed_and_tell_a_reply_that_was_cut_off(ask, model):
    with ScriptedModel(TEXT, Say(TEXT, "length" if "ollama" in model else "max_tokens")) as server:
        whole, cut = ask(server, model), ask(server, model)

    assert (whole.text, whole.cut_off, whole.prompt_tokens, whole.completion_tokens) == (TEXT, False, 1000, 100)
    assert (cut.text, cut.cut_off) == (TEXT, True)


def test_a_server_that_refuses_to_stream_is_asked_without_from_then_on(run):
    with ScriptedModel(Fail(400, "Your organization must be verified to stream this model."), "no code") as server:
        assert run("oneshot", server, samples=2).usage.replies == 2

    assert [request.get("stream", False) for request in server.requests] == [True, False, False]


def test_a_kernel_that_is_only_in_the_reasoning_is_judged(run):
    with ScriptedModel(Say(None, beside={"reasoning_content": fenced(relu_source())}, streams=False)) as server:
        assert run("oneshot", server).fcr == 1


def test_reasoning_that_was_cut_off_is_no_answer(ask):
    with ScriptedModel(Say(None, "length", {"reasoning_content": fenced(relu_source())})) as server:
        reply = ask(server)

    assert (reply.text, reply.cut_off) == ("", True)


def test_a_model_that_says_nothing_or_repeats_itself_has_answered(ask):
    with ScriptedModel(Say("", usage={"prompt_tokens": 9, "completion_tokens": 1}), "again\n" * 150) as server:
        assert ask(server).text == ""
        assert ask(server, "anthropic/claude-haiku-4-5").text == "again\n" * 150


@pytest.mark.parametrize(
    "body", ["<html>\n<h1>Sign in</h1>\n</html>", '{"output": "text"}', '{"choices": [{"message": {"content": 7}}]}']
)
def test_what_is_no_completion_is_refused_in_one_line(ask, body):
    with ScriptedModel(Raw(body)) as server, pytest.raises(MkbError, match="is not a chat completion") as stop:
        ask(server)

    assert (stop.value.code, len(stop.value.message.splitlines()), len(server.requests)) == ("bad_reply", 1, 1)
