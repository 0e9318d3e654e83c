"""The plans that the Debugger and the Accelerator must answer with."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import BeforeValidator, Field, StringConstraints, ValidationError

from mkb.frozen import Frozen
from mkb.runs.records import Reply
from mkb.solvers.replies import CUT_OFF, Malformed, without_reasoning

_LONGEST_TEXT = 8000

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=_LONGEST_TEXT)]
Steps = Annotated[tuple[Text, ...], Field(min_length=1, max_length=30), BeforeValidator(lambda steps: _listed(steps))]

Content = dict[str, str | tuple[str, ...]]

_OBJECT_START = re.compile(r'\{\s*"')
_MAX_OBJECTS = 200


class RepairPlan(Frozen):
    diagnosis: Text
    steps: Steps


class SpeedPlan(Frozen):
    bottleneck: Text
    method: Text
    plan: Steps


def plan_in(reply: Reply, kind: type[RepairPlan | SpeedPlan]) -> Content:
    """Returns the plan in a reply: the last of the JSON objects that have the most of the plan's fields."""
    fields = kind.model_fields.keys()
    candidates = [found for found in _objects(without_reasoning(reply.text)) if found.keys() & fields]
    candidates.sort(key=lambda found: len(found.keys() & fields))
    if not candidates:
        wanted = f"valid JSON object with the fields {', '.join(kind.model_fields)}"
        raise Malformed(CUT_OFF if reply.cut_off else f"the reply holds no {wanted}")
    try:
        return kind.model_validate(candidates[-1]).model_dump()
    except ValidationError as error:
        problems = {str(problem["loc"][0]): problem["msg"].lower() for problem in reversed(error.errors())}
        reasons = (f"`{field}`: {problem}".replace("tuple", "list") for field, problem in reversed(problems.items()))
        raise Malformed("; ".join(reasons)) from None


def limit_in(reply: Reply) -> Content | None:
    """Returns a plan to stop, if a reply gives the reason why the kernel is at its limit and proposes no method."""
    objects = list(_objects(without_reasoning(reply.text)))
    reasons = [found["at_limit"] for found in objects if isinstance(found.get("at_limit"), str)]
    if not any(reasons) or any(found.get("plan") for found in objects):
        return None
    return {"method": "stop at the limit", "at_limit": str(reasons[-1])[:_LONGEST_TEXT]}


def _listed(steps: object) -> object:
    """Converts steps that came as one string or as objects to a list of strings, since asking again costs money."""
    if isinstance(steps, list):
        return [": ".join(map(str, step.values())) if isinstance(step, dict) else step for step in steps]
    return [steps] if isinstance(steps, str) else steps


def _objects(text: str) -> Iterator[dict[str, object]]:
    decoder = json.JSONDecoder(strict=False)  # Models put real line breaks in strings.
    for start in itertools.islice(_OBJECT_START.finditer(text), _MAX_OBJECTS):
        try:
            yield decoder.raw_decode(text, start.start())[0]
        except (ValueError, RecursionError):
            continue
