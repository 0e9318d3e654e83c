import pytest

from mkb import MkbError
from mkb.runs.records import Message, TaskName
from mkb.runs.settings import Settings
from mkb.solvers.chat import Question
from mkb.solvers.model import LanguageModel
from mkb.solvers.providers.loading import litellm
from tests.scripted_model import Fail, ScriptedModel, fenced
from tests.support import relu_source, relu_tasks

CLAUDE = "anthropic/claude-haiku-4-5"
KEY = "sk-scripted-0123456789"


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GEMINI_API_KEY"):
        monkeypatch.setenv(name, f"secret-{name}")


@pytest.mark.parametrize(
    "model", ["openai/mine", "openai/gpt-4o", CLAUDE, "gemini/gemini-3.8-flash", "hosted_vllm/mine", "ollama/mine"]
)
def test_api_base_is_sent_no_providers_key(ask, model):
    with ScriptedModel("text") as provider, ScriptedModel("text") as own:
        ask(provider, model, api_base=own.root if model.startswith(("anthropic", "ollama")) else own.url)

    assert (len(own.requests), provider.requests) == (1, [])
    assert not [headers for headers in own.headers if "secret-" in headers or "the-key-of" in headers]


@pytest.mark.parametrize(
    "roles",
    [
        {"model": "mine", "debugger_model": CLAUDE},
        {"model": CLAUDE, "coder_model": "openai/mine"},
        {"model": "openai/gpt-4o", "debugger_model": CLAUDE},
    ],
)
def test_a_hosted_model_in_another_role_is_asked_at_its_provider(run, monkeypatch, roles):
    monkeypatch.setenv("MKB_API_BASE_KEY", KEY)
    monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN")

    with ScriptedModel("no plan") as provider, ScriptedModel(fenced(relu_source(top="oops"))) as own:
        monkeypatch.setenv("ANTHROPIC_API_BASE", provider.root)
        run("moka", own, iterations=2, **roles)

    assert (set(own.keys), set(provider.keys)) == ({KEY}, {"secret-ANTHROPIC_API_KEY"})


@pytest.mark.parametrize("provider", ["hosted_vllm", "lm_studio", "llamafile", "litellm_proxy", "zai"])
def test_a_provider_whose_key_is_not_set_is_not_sent_openais(monkeypatch, provider):
    """This is how a farm's operator names servers, beside a key for OpenAI."""
    task = TaskName(id="relu", operator="Relu", category="activation", hash="")
    question = Question(task, 0, "coder", 1, 0, [(Message(role="user", content="Hello."),)].__iter__)

    with ScriptedModel("text") as server:
        monkeypatch.setenv(f"{provider.upper()}_API_BASE", server.url)
        assert litellm().get_llm_provider(f"{provider}/mine")[3] == server.url
        LanguageModel(f"{provider}/mine", Settings(solver="oneshot")).ask(question)
        monkeypatch.setenv(f"{provider.upper()}_API_KEY", KEY)
        LanguageModel(f"{provider}/mine", Settings(solver="oneshot")).ask(question)

    assert "secret-" not in server.headers[0]
    assert server.keys[1] == KEY


def test_cloud_credentials_are_not_sent_to_api_base(run):
    with ScriptedModel("text") as server, pytest.raises(MkbError, match="would send your cloud credentials"):
        run("oneshot", server, model="vertex_ai/gemini-3.8-flash")


def test_a_wrong_key_stops_the_run_at_once_and_is_not_repeated(run, monkeypatch):
    monkeypatch.setenv("MKB_API_BASE_KEY", KEY)

    with ScriptedModel(Fail(401, f"Incorrect API key provided: {KEY}")) as server, pytest.raises(MkbError) as stop:
        run("moka", server, tasks=relu_tasks(3))

    assert (stop.value.code, server.keys) == ("bad_api_key", [KEY])
    assert "check MKB_API_BASE_KEY" in stop.value.message
    assert KEY not in stop.value.message
