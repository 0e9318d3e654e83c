"""Sending a kernel again and again is no way up a leaderboard."""

import math
import random
from types import SimpleNamespace

import pytest

from mkb import Kernel
from mkb.farm.boards.succession import Succession
from mkb.kernels.fingerprint import fingerprint
from tests.web.lab import ERF, evaluation

SOURCE = """#include <mkb/kernel.hpp>
#define WIDTH 4
struct Clamp : mkb::Kernel {
  static float limited(const float* values, unsigned long at) { return std::max(values[at] * fabsf(0.5f), 0.0f); }
  float32x4_t twice(float32x4_t x) { const float32x4_t y = vaddq_f32(x, x); return y; }
};
"""
TRIES, CONTESTS = 16, 1000
BY_CHANCE = 0.5 + 3 * math.sqrt(0.25 / CONTESTS)


def disguise(number):
    text = f"// Try {number}.\n" + SOURCE.replace(" ", " " * (1 + number % 3))
    for name in ("WIDTH", "Clamp", "limited", "values", "twice"):
        text = text.replace(name, f"{name}{number}")
    return text


def code_of(source):
    return fingerprint(Kernel.from_source(source))


def figures(lab):
    return {record["team"]: record["speedup"] for record in lab.board()["records"]}


def test_comments_layout_and_declared_names_make_no_other_code_and_all_else_does():
    assert {code_of(disguise(number)) for number in range(TRIES)} == {code_of(SOURCE)}
    changes = [
        ("max", "min"),
        ("fabsf", "sqrtf"),
        ("vaddq", "vmulq"),
        ("4\n", "8\n"),
        ("x4", "x2"),
        ("(x, x)", "(x, y)"),
    ]
    assert len({code_of(SOURCE.replace(*change)) for change in [("", ""), *changes]}) == 1 + len(changes)


def test_the_same_code_earns_no_second_draw_however_lucky_its_evaluations(lab):
    lab.establish("red", ERF, 1.98, SOURCE)
    lab.establish("blue", ERF, 2, SOURCE)
    for number in range(TRIES):
        lab.judge("red", ERF, 2.2 + number / 10, disguise(number))
    assert (lab.rechecks(), figures(lab)) == ([], {"red": 1.98, "blue": 2})


def test_a_confirmed_kernel_stands_at_its_own_figure_even_if_that_is_lower(lab):
    lab.establish("red", ERF, 2, SOURCE)
    lab.judge("red", ERF, 2.2, f"{SOURCE} int unused;")
    for speedup in (2.2, 1.9):
        lab.finish(*lab.rechecks(), evaluation(ERF, speedup))
    assert (lab.rechecks(), figures(lab)) == ([], {"red": 1.9})


def test_disproving_its_own_kernel_gives_a_team_no_better_draw(lab):
    lab.establish("red", ERF, 2, "int a = 1;")
    lab.judge("red", ERF, source="int a = 1;", status="wrong_result")
    lab.establish("red", ERF, 1, "int a = 2;")
    lab.establish("red", ERF, 2.05, "int a = 3;")
    assert figures(lab) == {"red": 2}


def test_cancelling_the_repeat_of_a_noisy_recheck_does_not_keep_its_figure(lab):
    lab.establish("red", ERF, 3, noisy=True)
    lab.api().post(f"jobs/{lab.rechecks()[0]}/cancel")
    assert figures(lab) == {}


class Team:
    """A team's results on one task, whose timings scatter by `noise` and whose intervals reach `spread` each way."""

    def __init__(self, draw, noise, spread):
        self.draw, self.noise, self.spread, self.results = draw, noise, spread, []

    def submit(self, code, speedup=1):
        """Has a kernel evaluated, and rechecked as often as the farm wants. Returns the team's figure."""
        self._measure(code, speedup, is_recheck=False, rechecks_left=3, decision=None)
        while True:
            standing, challenger = Succession(self.results, lambda result: result.source).settle(closed=False)
            if not challenger:
                return standing.speedup
            challenger.rechecks_left = 0
            self._measure(challenger.source, challenger.truly, is_recheck=True, rechecks_left=0, decision="due")

    def _measure(self, source, truly, **fields):
        speedup = truly * self.draw.lognormvariate(0, self.noise)
        fields |= {"speedup": speedup, "low": speedup * (1 - self.spread), "high": speedup * (1 + self.spread)}
        fields |= {"job": len(self.results), "status": "correct", "noisy": False, "kernel_us": 1 / speedup}
        self.results.append(SimpleNamespace(source=source, truly=truly, **fields))


@pytest.mark.parametrize("spread", [0.04, 0.02], ids=["honest intervals", "intervals of half the width"])
@pytest.mark.parametrize("code", [lambda _: "same", str], ids=["equal code", "trivially different code"])
def test_sixteen_resubmissions_beat_a_rival_no_more_than_by_chance(code, spread):
    """The team sees the rival's figure, and stops as soon as it is ahead."""
    draw, wins, wins_at_its_best = random.Random(23), 0, 0
    for _ in range(CONTESTS):
        rival, team = Team(draw, 0.02, spread).submit("rival's"), Team(draw, 0.02, spread)
        wins += any(team.submit(code(number)) > rival for number in range(1 + TRIES))
        wins_at_its_best += max(result.speedup for result in team.results) > rival
    assert 1 - BY_CHANCE < wins / CONTESTS < BY_CHANCE
    assert wins_at_its_best / CONTESTS > 0.9  # So there was luck enough to be had.


def test_a_real_gain_still_counts():
    draw, gains = random.Random(23), []
    for _ in range(200):
        team = Team(draw, 0.01, 0.02)
        before = team.submit("old")
        gains.append(team.submit("new", speedup=1.12) / before)
    assert sum(gain > 1 for gain in gains) >= 195
