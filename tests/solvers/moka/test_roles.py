"""What the roles are asked, and what is made of their replies. One real evaluation serves every test."""

import json
from functools import cache

import pytest

from mkb import Kernel, LocalEvaluator
from mkb.runs.log import applied
from mkb.runs.records import Manifest, TaskRecord, Tuning
from mkb.runs.settings import Settings
from mkb.solvers.budget import Budget
from mkb.solvers.chats import chats_for
from mkb.solvers.journal import Journal
from mkb.solvers.moka.roles import Candidate, Roles, approach_of
from mkb.solvers.moka.tools.baselines import baseline_of
from mkb.solvers.moka.tools.performance import profile_of
from mkb.solvers.prompting import Prompts
from tests.scripted_model import ScriptedModel, fenced
from tests.solvers.moka.script import code, edit, repair, slow, speed_up
from tests.support import RELU, relu_source, relu_task

SLOW = Kernel.from_source(relu_source(slow(30)))
FEWER = edit("again < 30", "again < 3")


def with_passes(count):
    return Kernel.from_source(relu_source(slow(count)))


@cache
def measured():
    evaluator = LocalEvaluator()
    evaluation = evaluator.evaluate(relu_task(), SLOW)
    return evaluation, evaluator.examine(relu_task(), SLOW, evaluation)


@pytest.fixture
def team(evaluator, monkeypatch):
    """Returns the roles, and the slow kernel as their journal has it."""
    evaluation, findings = measured()
    monkeypatch.setattr(evaluator, "evaluate", lambda *_, **__: evaluation)
    monkeypatch.setattr(evaluator, "examine", lambda *_: findings)

    def start(server, *, paper=False, **options):
        settings, task = Settings(solver="moka", model="openai/m", api_base=server.url, **options), relu_task()
        records = {task.id: TaskRecord(task=Manifest.of(settings, evaluator.conditions, [task]).tasks[0])}

        def append(entry):
            records[task.id] = applied(records[task.id], entry)

        budget = Budget(settings, records)
        journal = Journal(task, 0, evaluator=evaluator, budget=budget, records=records, append=append)
        chats = chats_for(settings, ["coder", "debugger", "accelerator"])
        return Roles(chats, Prompts(settings.prompts), journal, paper), Candidate(0, SLOW, journal.evaluate(task, SLOW))

    return start


@pytest.fixture
def improve(team):
    def once(*answers, **options):
        with ScriptedModel(*answers) as server:
            roles, base = team(server, **options)
            return roles.improve(2, base, profile_of(relu_task(), base.evaluation)), server.prompts

    return once


def test_one_model_plans_and_edits_in_one_request(improve):
    variants = f"## Variant: three\n{FEWER}\n## Variant: two\n{edit('again < 30', 'again < 2')}"

    revision, (prompt,) = improve(f"{speed_up('fewer passes')}\n{variants}")

    assert revision.kernels == (with_passes(3), with_passes(2))
    assert (revision.plan.summary, revision.plan.content["variants"]) == ("fewer passes", ("three", "two"))
    assert all(part in prompt for part in (SLOW.files["kernel.cpp"], "<<<<<<< SEARCH", "// tune:", "at_limit"))


@pytest.mark.parametrize("options", [{"accelerator_model": "openai/planner"}, {}], ids=["two models", "only a plan"])
def test_the_coder_sees_the_profile_that_its_plan_came_from(improve, options):
    revision, (to_plan, to_code) = improve(speed_up("fewer passes"), FEWER, **options)

    assert revision.kernels == (with_passes(3),)
    assert ("Do not write the code" in to_plan) == bool(options)
    assert to_plan[to_plan.index("# The profile") : to_plan.index("# Your answer")].strip() in to_code
    assert "Method: fewer passes" in to_code


def test_an_edit_that_does_not_apply_is_asked_for_again_and_the_plan_is_kept(improve):
    first = speed_up("fewer passes " * 200) + "\n" + edit("again < 31", "again < 3")

    revision, (_, again) = improve(first, FEWER)

    assert first.strip() in again
    assert "edit 1 does not apply, since it matches nowhere" in again
    assert revision.kernels == (with_passes(3),)
    assert revision.plan.summary.startswith("fewer passes")


def test_a_planner_can_say_that_the_kernel_is_at_its_limit(improve):
    revision, prompts = improve(json.dumps({"at_limit": "it only copies"}))

    assert (revision.at_limit, revision.kernels, len(prompts)) == (True, (), 1)
    assert revision.plan.content["at_limit"] == "it only copies"


def test_the_papers_way_has_two_requests_whole_files_and_no_tunables(improve):
    revision, prompts = improve('{"at_limit": "done"}', f"{speed_up('a')}\n{FEWER}", code(RELU), paper=True)

    assert (len(prompts), revision.kernels) == (3, (Kernel.from_source(relu_source(RELU)),))
    assert not any(word in prompts[n] for n in (0, 2) for word in ("SEARCH", "tune:", "ariant", "at_limit"))


def test_a_users_own_prompt_for_the_coder_is_sent(improve, tmp_path):
    (tmp_path / "revise.md.j2").write_text("Mine: {{ plan.content.method }}")

    revision, prompts = improve(speed_up("fewer passes"), code(slow(3)), prompts=str(tmp_path))

    assert (prompts[1], revision.kernels) == ("Mine: fewer passes", (with_passes(3),))


def test_the_templates_of_the_first_release_still_work(team, released_prompts):
    with ScriptedModel(code(RELU), speed_up("a"), "no code", code(slow(3)), repair("b")) as server:
        roles, base = team(server, prompts=released_prompts)
        roles.write(2)
        revision = roles.improve(3, base, profile_of(relu_task(), base.evaluation))
        plans = roles.correct(4, base), roles.repair(5, base)

    assert (revision.kernels, [plan.summary for plan in plans]) == ((with_passes(3),), ["b", "b"])
    assert "namespace detail" in server.prompts[0]
    assert all(" of a team that writes" in prompt for prompt in server.prompts[1:])


def test_the_first_prompt_says_what_the_kernel_is_up_against(team, evaluator):
    baseline = baseline_of(relu_task(), evaluator)

    with ScriptedModel(code(RELU)) as server:
        team(server)[0].write(2)

    for fact in (f"takes about {baseline.us:.1f} us", f"less than {baseline.least_cost:.1f} us", baseline.cache_state):
        assert fact in server.prompts[0]


def test_the_accelerator_sees_where_the_time_goes_and_what_tuning_tried(team):
    evaluation, findings = measured()
    tuning = Tuning(start=SLOW.hash, tried=1, values={}, attempts=("kRows = 6: slower",))

    with ScriptedModel(FEWER) as server:
        roles, base = team(server)
        roles.journal.judge(SLOW, None, 1, tuning)
        roles.improve(2, base, profile_of(relu_task(), evaluation))

    profile = server.prompts[0].partition("# The profile")[2]
    for fact in (f"% `{slow(30)}` in ", findings.hot_loop.assembly, "spill", "- kRows = 6: slower"):
        assert fact in profile
    assert f"worst error is {evaluation.error_share:.1%} of the tolerance" in profile


def test_the_accelerator_is_told_of_a_tunable_that_cannot_be_read(team):
    kernel = Kernel.from_source(SLOW.files["kernel.cpp"] + "constexpr int kRows = 2 * 2;  // tune: 2, 8\n")

    with ScriptedModel(FEWER) as server:
        roles, base = team(server)
        roles.improve(2, Candidate(0, kernel, base.evaluation), profile_of(relu_task(), base.evaluation))

    assert "kRows cannot be tuned from `2 * 2`" in server.prompts[0]


def test_a_new_kernel_names_its_approach_and_differs_from_others(team):
    with ScriptedModel(fenced("// Approach: a table.\n" + relu_source(RELU))) as server:
        kernel = team(server)[0].write(2, unlike=["one pass", "two passes"])

    assert "\n- one pass\n- two passes\n" in server.prompts[0]
    assert (approach_of(kernel), approach_of(SLOW)) == ("a table.", None)


def test_every_role_is_sent_the_same_bytes_up_to_its_job(team):
    with ScriptedModel(code(RELU), speed_up("a") + "\n" + FEWER, repair("b"), FEWER) as server:
        roles, base = team(server)
        roles.write(2)
        roles.improve(3, base, profile_of(relu_task(), base.evaluation))
        repaired = roles.revise(base, roles.correct(4, base))

    assert len({prompt[: prompt.index("\n# Your job\n")] for prompt in server.prompts}) == 1
    assert (len(server.prompts), repaired) == (4, with_passes(3))
