import pytest

from mkb.runs.records import Message, TaskName
from mkb.runs.settings import Settings
from mkb.solvers.chat import Question
from mkb.solvers.model import LanguageModel
from mkb.solvers.providers import retries


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses between tries, which are noted instead of taken."""
    noted = []
    monkeypatch.setattr(retries, "sleep", noted.append)
    return noted


@pytest.fixture
def ask(monkeypatch):
    """Asks a model once. Unless `api_base` is given, the server stands in for the model's provider."""

    def once(server, model="openai/scripted", prompts=("Write a kernel.",), **options):
        provider = model.partition("/")[0].removesuffix("_chat").upper()
        monkeypatch.setenv(f"{provider}_API_BASE", server.root if provider in ("ANTHROPIC", "OLLAMA") else server.url)
        monkeypatch.setenv(f"{provider}_API_KEY", f"the-key-of-{provider}")
        monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
        task = TaskName(id="relu", operator="Relu", category="activation", hash="")
        forms = [(Message(role="user", content=prompt),) for prompt in prompts]
        question = Question(task, 0, "coder", 1, 0, forms.__iter__)
        return LanguageModel(model, Settings(**{"solver": "oneshot", "model": model} | options)).ask(question)

    return once
