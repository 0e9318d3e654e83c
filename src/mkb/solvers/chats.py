"""Finds the model, or the recording, that answers for each role."""

from collections.abc import Iterable
from functools import cache

from mkb.errors import MkbError
from mkb.runs.records import AgentRole
from mkb.runs.settings import Settings
from mkb.solvers.chat import Chat
from mkb.solvers.mnn_form.facts import check_ready
from mkb.solvers.model import LanguageModel
from mkb.solvers.replay import Replay, recording_of


def chats_for(settings: Settings, roles: Iterable[AgentRole]) -> dict[AgentRole, Chat]:
    @cache
    def chat(name: str | None) -> Chat:
        if not name:
            raise MkbError(
                "bad_option", f"the {settings.solver} solver needs --model, such as --model openai/gpt-6.2-sol"
            )
        recording = recording_of(name)
        if recording:
            return Replay(recording)
        if settings.form == "mnn":
            check_ready()
        return LanguageModel(name, settings)

    return {role: chat(getattr(settings, f"{role}_model") or settings.model) for role in roles}
