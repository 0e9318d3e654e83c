import socket
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from mkb import MkbError
from mkb.errors import Fault
from mkb.solvers.providers import retries, transport
from tests.scripted_model import Fail, Raw, Say, ScriptedModel, events, fenced
from tests.support import relu_source

CLAUDE, GEMINI = "anthropic/claude-haiku-4-5", "gemini/gemini-3.8-flash"
REASONS = ("insufficient_system_resource", "abort", "aborted", "network_error", "error")
RETRY_INFO = {"details": [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "41s"}]}


@pytest.mark.parametrize("model", ["openai/scripted", "deepseek/deepseek-v4-pro", "openrouter/some/model"])
@pytest.mark.parametrize(
    "broken",
    [
        *(Say("half a", reason, streams=streams) for reason in REASONS for streams in (True, False)),
        Say("half a", None),
        Say(None),
        Raw("\n\n\n"),
        Raw('{"choices": []}'),
        Raw('{"choices": [{"message": {"content": "half a'),
        events({"choices": [{"delta": {"content": "half a"}}]}, {"error": {"code": 502, "message": "Provider gone"}}),
    ],
)
def test_a_200_that_broke_off_is_asked_for_again(ask, model, broken):
    with ScriptedModel(broken, "whole") as server:
        assert ask(server, model).text == "whole"


@pytest.mark.parametrize("model", [CLAUDE, GEMINI, "ollama/coder"])
def test_a_stream_that_broke_off_is_asked_for_again_in_other_protocols(ask, model):
    with ScriptedModel(Say("half a", None), "whole") as server:
        assert ask(server, model).text == "whole"


def test_replies_that_keep_breaking_off_leave_the_task_to_be_resumed(run):
    with ScriptedModel(Say(None, "insufficient_system_resource")) as server:
        stopped = run("oneshot", server)
        server.answers = [fenced(relu_source())]
        resumed = run("oneshot", server)

    assert (stopped.incomplete, resumed.fcr) == (1, 1)
    assert "insufficient_system_resource" in stopped.results[0].message


@pytest.mark.parametrize("model", ["openai/scripted", CLAUDE, GEMINI])
@pytest.mark.parametrize(
    ("limit", "seconds"),
    [
        (Fail(429, "You exceeded your current quota, check your plan and billing details.", {}, RETRY_INFO), 41),
        (Fail(429, headers={"Retry-After": "7.5"}), 7.5),
        (Fail(429, headers={"retry-after-ms": "1500", "Retry-After": "2"}), 1.5),
        (Fail(503, headers={"Retry-After": "300"}), 300),
    ],
)
def test_a_wait_is_as_long_as_the_server_asks(ask, waits, model, limit, seconds):
    with ScriptedModel(limit, "whole") as server:
        assert (ask(server, model).text, waits) == ("whole", [seconds])


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "1"}])
def test_a_lasting_rate_limit_is_waited_on_for_minutes_and_the_user_is_told(ask, waits, caplog, headers):
    with ScriptedModel(Fail(429, headers=headers)) as server, pytest.raises(Fault, match="over its rate limit"):
        ask(server)

    assert 300 < sum(waits) <= 600
    assert caplog.text.count("trying again in") == len(waits)


@pytest.mark.parametrize("after", ["86400", formatdate(time.time() + 86400, usegmt=True)], ids=["seconds", "date"])
def test_a_wait_of_hours_is_left_to_the_user(ask, waits, after):
    with ScriptedModel(Fail(429, headers={"Retry-After": after})) as server, pytest.raises(Fault, match="resume in"):
        ask(server)

    assert waits == []


@pytest.mark.parametrize("model", ["openai/scripted", "hosted_vllm/scripted", CLAUDE])
def test_a_stream_that_falls_silent_is_asked_for_once_more(ask, monkeypatch, model):
    monkeypatch.setattr(retries, "SILENCE_LIMITS_S", (0.5, 60))
    with ScriptedModel(Say("half a", None, stalls=True), "whole") as server:
        assert ask(server, model).text == "whole"

    monkeypatch.setattr(retries, "SILENCE_LIMITS_S", (0.2, 0.2))
    with ScriptedModel(Say("half a", None, stalls=True)) as server, pytest.raises(Fault, match="fell silent"):
        ask(server, model)


def test_a_reply_has_a_time_limit_even_while_bytes_arrive(ask, monkeypatch):
    monkeypatch.setattr(transport, "LONGEST_REPLY_S", 0)

    with ScriptedModel("whole") as server, pytest.raises(Fault, match="never ended"):
        ask(server)


def test_an_address_where_nothing_listens_is_given_up_early(ask, waits):
    with socket.socket() as unused, pytest.raises(Fault, match="cannot be reached"):
        unused.bind(("127.0.0.1", 0))
        ask(SimpleNamespace(url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1"))

    assert len(waits) == 2


@pytest.mark.parametrize(
    ("model", "refusal"),
    [
        ("openai/scripted", Fail(429, "You exceeded your current quota.", details={"code": "insufficient_quota"})),
        (CLAUDE, Fail(400, "Your credit balance is too low to access the Anthropic API.")),
        ("deepseek/deepseek-v4-pro", Fail(402, "Insufficient Balance")),
        ("openrouter/some/model", Raw('{"error": {"code": 402, "message": "This request requires more credits"}}')),
    ],
)
def test_an_account_without_credit_is_named_at_once(ask, model, refusal):
    with ScriptedModel(refusal) as server, pytest.raises(MkbError, match="has no credit") as stop:
        ask(server, model)

    assert (stop.value.code, len(server.requests)) == ("no_credit", 1)


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ("hosted_vllm/scripted", "The decoder prompt (length 9000) is longer than the maximum model length of 8192."),
        (CLAUDE, "prompt is too long: 210000 tokens > 200000 maximum"),
        (GEMINI, "The input token count (9000) exceeds the maximum number of tokens allowed (8192)."),
    ],
)
def test_a_prompt_that_is_too_long_is_shortened(ask, model, said):
    with ScriptedModel(lambda prompt: "whole" if prompt == "short" else Fail(400, said)) as server:
        assert ask(server, model, prompts=("long " * 50, "short")).prompt[0].content == "short"
