import contextlib
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mkb.compiler.runtime import build_programs
from mkb.compiler.toolchain import find_toolchain
from mkb.errors import Fault
from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import Measuring
from mkb.system.sandbox import ALL_GUARDS
from mkb.targets.cpu import best_cores, host_device
from mkb.targets.observation import decode_observation
from mkb.targets.plan import Plan, Workers, encode_plan
from mkb.targets.wire import VERSION, Reader, blob, integers, sequence
from tests.support import relu_kernel, relu_task

INT64 = st.integers(-(2**63), 2**63 - 1)


@pytest.fixture(scope="module")
def exchange(tmp_path_factory):
    """A real supervisor, a plan for it, and what it answered."""
    folder, programs = tmp_path_factory.mktemp("exchange"), build_programs(find_toolchain(), host_device())
    built = BuildStage().compile(relu_kernel(), host_device(), Measuring())
    (folder / "kernel.so").write_bytes(built.build.binary.kernel)
    workers = Workers([str(programs["runner"]), "./kernel.so"], [], best_cores(1), ALL_GUARDS)
    small = relu_task().model_copy(update={"case": relu_task().other_cases[0]})
    plan = encode_plan(replace(Plan.for_task(small, 1, 1, 60), budget_ns=0), workers)
    answer = subprocess.run([programs["supervisor"]], input=plan, cwd=folder, capture_output=True, check=True).stdout
    assert not decode_observation(answer).failures()
    return programs["supervisor"], plan, answer


@given(st.lists(st.tuples(INT64, st.binary(), st.text())))
def test_what_is_written_is_read_back(items):
    reader = Reader(sequence(integers(number) + blob(data) + blob(text) for number, data, text in items))

    assert reader.sequence(lambda: (reader.integer(), reader.blob(), reader.text())) == tuple(items)


@settings(max_examples=40)
@given(st.data())
def test_a_plan_that_is_cut_short_anywhere_is_refused_before_anything_runs(exchange, data):
    supervisor, plan, _ = exchange
    length = data.draw(st.integers(0, 600) | st.integers(0, len(plan) - 1))

    result = subprocess.run([supervisor], input=plan[:length], capture_output=True, check=False)

    assert (result.returncode, result.stdout, result.stderr) == (1, b"", b"supervisor: the message ends early\n")


@given(st.data())
def test_an_observation_that_is_cut_short_anywhere_is_a_fault_of_ours(exchange, data):
    answer = exchange[2]

    with pytest.raises(Fault):
        decode_observation(answer[: data.draw(st.integers(0, len(answer) - 1))])


@given(st.data(), st.integers(-1, 3) | INT64)
def test_a_damaged_observation_is_a_fault_of_ours_and_nothing_worse(exchange, data, word):
    answer = exchange[2]
    at = 4 * data.draw(st.integers(6, len(answer) // 4 - 2))

    with contextlib.suppress(Fault):
        assert decode_observation(answer[:at] + integers(word) + answer[at + 8 :]).cases


def test_another_version_of_the_protocol_is_refused():
    with pytest.raises(Fault, match="another version"):
        decode_observation(integers(VERSION + 1, 0))
