"""Answers for a scripted MoKA."""

import json

from tests.scripted_model import fenced
from tests.support import RELU, relu_source


def slow(times):
    return f'for (int again = 0; again < {times}; ++again) {{ {RELU} asm volatile("" ::: "memory"); }}'


def code(body):
    return fenced(relu_source(body))


def repair(diagnosis):
    return f"```json\n{json.dumps({'diagnosis': diagnosis, 'steps': [f'mend {diagnosis}']})}\n```"


def speed_up(method):
    return json.dumps({"bottleneck": "the loop", "method": method, "plan": f"apply {method}"})


def edit(search, replacement):
    return f"<<<<<<< SEARCH\n{search}\n=======\n{replacement}\n>>>>>>> REPLACE\n"
