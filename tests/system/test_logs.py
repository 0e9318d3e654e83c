import pytest

from mkb.system.logs import surviving


def test_a_loop_survives_an_error_but_not_one_that_hides_a_request_to_stop():
    def commit(interruption):
        try:
            raise interruption
        finally:
            raise AssertionError

    with surviving():
        commit(OSError)
    with pytest.raises(KeyboardInterrupt), surviving():
        commit(KeyboardInterrupt)
