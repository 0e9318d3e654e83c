"""Asks a live model, with the fullest prompt that fits, and records what its reply cost."""

import itertools
import logging
import math
import time
from collections.abc import Iterator
from functools import partial

from mkb.errors import MkbError
from mkb.runs.records import Reply
from mkb.runs.settings import Settings
from mkb.solvers.budget import unknown_price
from mkb.solvers.chat import Cost, Prompt, Question
from mkb.solvers.providers.caching import messages_of, needs_marks
from mkb.solvers.providers.completion import Completion, Rejection, TokenCounts
from mkb.solvers.providers.endpoint import check_key, endpoint_of
from mkb.solvers.providers.failures import Filtered, Overflow, StreamingRefused, failure_of
from mkb.solvers.providers.limits import limits_of
from mkb.solvers.providers.redaction import redacted
from mkb.solvers.providers.retries import through_outages
from mkb.solvers.providers.table import cost_of, entry_of, has_price, retirement_of
from mkb.solvers.providers.transport import complete
from mkb.solvers.solver import TryEnded

_CHARACTERS_PER_TOKEN = 3  # Code is denser in tokens than prose.
_SHORTEST_REAL_KEY = 20  # A shorter key, like 12345678, may appear in a kernel by chance.
_SHRINK = 0.8  # Each further overflow shrinks the prompt more, so that few requests are needed.
_LONG_REPLY = 32_768  # In tokens, for a model whose limit is not known.
_HIGH_PRICE = 50e-6  # In dollars a token, for a model whose price comes only with its reply.

_log = logging.getLogger(__name__)


class LanguageModel:
    def __init__(self, name: str, settings: Settings) -> None:
        """Checks the model's name and key. Raises MkbError, with the cure, for an unknown name or a missing key."""
        self.name = name
        self._endpoint = endpoint = endpoint_of(name, settings)
        # Only a warning, since some providers serve a model past its retirement date.
        if not endpoint.api_base and (retirement := retirement_of(endpoint.route)):
            _log.warning("%s", retirement)
        check_key(name, endpoint)
        self.has_price = has_price(endpoint.route)
        if (settings.task_usd, settings.run_usd) != (None, None) and not self.has_price:
            raise unknown_price(name)
        self._limits = limits_of(endpoint, settings)
        self._options = {
            "temperature": settings.temperature,
            "max_tokens": self._limits.max_tokens,
            "num_ctx": self._limits.num_ctx,
            "reasoning_effort": settings.reasoning_effort,
            # litellm would refuse reasoning_effort for a model that it does not know.
            "allowed_openai_params": ["reasoning_effort"] if endpoint.api_base and settings.reasoning_effort else None,
        }
        # Writing to a cache costs extra, which a prompt that is sent only once never earns back.
        self._marks = needs_marks(endpoint) and (settings.solver != "oneshot" or settings.samples > 1)
        self._streams, self._has_answered = True, False

    def ask(self, question: Question) -> Reply:
        """Sends the fullest form of the prompt that fits the model's context."""
        room, overflows = self._limits.prompt_tokens, 0
        for prompt, is_last in _with_last(question.prompts()):
            size = _prompt_tokens(prompt)
            if size <= room or is_last:  # The size is a guess, so the server has the last word.
                once = partial(self._ask_once, question, prompt)
                try:
                    return question.meter(
                        self._most(size), partial(through_outages, once, has_answered=self._has_answered)
                    )
                except Overflow as overflow:
                    said = str(overflow)
                    room = size * _SHRINK**overflows
                    overflows += 1
        problem = f"even the {question.role}'s shortest prompt overflows the context of {self.name}"
        if question.iteration == 1 and question.attempt == 0:  # The first prompt holds nothing that the model wrote.
            raise MkbError("model_refused", f"{problem}; lower --max-tokens, or use another model. It said: {said}")
        raise TryEnded(problem)

    def _most(self, prompt_tokens: int) -> Cost:
        """Returns the cost of a request whose reply is as long as the model allows."""
        route = self._endpoint.route
        longest = self._limits.max_tokens or entry_of(route).get("max_output_tokens") or _LONG_REPLY
        usd = cost_of(route, TokenCounts(prompt_tokens=prompt_tokens, completion_tokens=longest))
        return Cost(prompt_tokens + longest, usd or (prompt_tokens + longest) * _HIGH_PRICE * self.has_price)

    def _ask_once(self, question: Question, prompt: Prompt, silence_s: float) -> Reply:
        if self._limits.num_ctx and _prompt_tokens(prompt) > self._limits.num_ctx:
            raise Overflow(f"Ollama would cut it to {self._limits.num_ctx:,} tokens, unless --context-tokens is raised")
        start = time.monotonic()
        reply = partial(Reply, role=question.role, iteration=question.iteration, model=self.name, prompt=prompt)
        try:
            completion = self._complete(prompt, silence_s)
        except Filtered:  # A prompt that is refused is not charged for.
            return reply(
                text="",
                cut_off=False,
                filtered=True,
                prompt_tokens=0,
                completion_tokens=0,
                cost_usd=0,
                seconds=time.monotonic() - start,
            )
        self._has_answered = True
        counted = completion.usage
        prompt_tokens = counted.prompt_tokens or _prompt_tokens(prompt)
        completion_tokens = counted.completion_tokens or _tokens(completion.reasoning + completion.text)
        usage = counted.model_copy(update={"prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens})
        return reply(
            text=redacted(completion.answer.encode(errors="replace").decode(), _SHORTEST_REAL_KEY),
            cut_off=completion.cut_off,
            filtered=completion.filtered,
            prompt_tokens=prompt_tokens,
            completion_tokens=completion_tokens,
            cached_tokens=counted.cached_tokens,
            estimated=usage != counted,
            cost_usd=cost_of(self._endpoint.route, usage),
            seconds=time.monotonic() - start,
        )

    def _complete(self, prompt: Prompt, silence_s: float) -> Completion:
        stream, messages = self._streams, messages_of(prompt, marked=self._marks)
        try:
            return complete(self._endpoint, messages, self._options, stream=stream, silence_s=silence_s)
        except Rejection as rejection:
            failure = failure_of(rejection, self.name, self._endpoint, streamed=stream)
        if not isinstance(failure, StreamingRefused):
            raise failure
        self._streams = False
        return self._complete(prompt, silence_s)


def _with_last(prompts: Iterator[Prompt]) -> Iterator[tuple[Prompt, bool]]:
    for prompt, following in itertools.pairwise(itertools.chain(prompts, [()])):
        yield prompt, not following


def _prompt_tokens(prompt: Prompt) -> int:
    return _tokens("".join(message.content for message in prompt))


def _tokens(text: str) -> int:
    return math.ceil(len(text) / _CHARACTERS_PER_TOKEN)
