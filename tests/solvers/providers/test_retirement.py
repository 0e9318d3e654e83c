import re
from pathlib import Path

import pytest

from mkb import MkbError
from mkb.solvers.providers.table import entry_of
from tests.scripted_model import Fail, ScriptedModel

ROOT = Path(__file__).parents[3]
RETIRED = "anthropic/claude-sonnet-4-5"


def test_a_retired_model_is_named_as_such_with_current_ones(ask, caplog):
    with ScriptedModel("text", Fail(404, "not_found_error")) as server:
        assert ask(server, RETIRED).text == "text"
        assert f"{RETIRED} was retired on 2026-11-30" in caplog.text
        with pytest.raises(MkbError, match=r"was retired on 2026-11-30.*did you mean anthropic/claude-sonnet"):
            ask(server, RETIRED)


def test_your_own_server_may_serve_a_retired_name(ask, caplog):
    with ScriptedModel("text") as server:
        ask(server, RETIRED, api_base=server.root)

    assert "retired" not in caplog.text


def test_our_examples_name_models_that_have_no_retirement_date():
    patterns = ("*.md", "Makefile", "docs/*.md", "deploy/*.example", "src/mkb/cli/*.py", "src/mkb/solvers/*.py")
    text = "\n".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern))
    named = set(re.findall(r"\b(?:openai/gpt|anthropic/claude|gemini/gemini)-[\w.-]*\w", text))

    assert named
    assert not [name for name in named if not entry_of(name) or "deprecation_date" in entry_of(name)]
