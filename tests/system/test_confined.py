import os
import socket
from functools import partial

import pytest

from mkb.system.confined import Confined, Crashed
from mkb.system.sandbox import ALL_GUARDS
from tests.farm.rig import alive
from tests.support import wait_until
from tests.system import probes

LONG = 120


@pytest.fixture
def process():
    with Confined(probes.prepare, ALL_GUARDS) as process:
        yield process


def test_a_confined_process_can_only_compute(process, tmp_path):
    (tmp_path / "secret").write_text("a password")
    with socket.create_server(("127.0.0.1", 0)) as server:
        attempts = partial(probes.attempts, str(tmp_path), server.getsockname()[1], os.getpid())
        assert process.call(attempts, list[str], LONG) == ["compute", "import"]
    assert "PYTEST_CURRENT_TEST" not in process.call(probes.variables, list[str], LONG)


def test_an_answer_is_never_unpickled(process, tmp_path):
    with pytest.raises(Crashed):
        process.call(partial(probes.answer_with_a_pickle, str(tmp_path / "made")), None, LONG)
    assert not (tmp_path / "made").exists()


def test_an_answer_of_another_type_is_refused(process):
    with pytest.raises(Crashed):
        process.call(os.getpid, list[str], LONG)


def test_a_process_keeps_its_state_and_the_next_knows_nothing_of_it(process):
    process.call(partial(probes.remember, "one team's"), list[str], LONG)
    assert process.call(partial(probes.remember, "model"), list[str], LONG) == ["one team's", "model"]
    with Confined(probes.prepare, ALL_GUARDS) as another:
        assert another.call(partial(probes.remember, "new"), list[str], LONG) == ["new"]


@pytest.mark.parametrize(
    ("probe", "seconds", "error"), [(probes.crash, LONG, Crashed), (probes.spin, 0.2, TimeoutError)]
)
def test_a_process_that_crashes_or_runs_on_is_gone(process, probe, seconds, error):
    pid = process.call(os.getpid, int, LONG)
    with pytest.raises(error):
        process.call(probe, None, seconds)
    wait_until(lambda: not alive(pid))
