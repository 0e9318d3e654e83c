import pytest

from tests.support import RELU, relu_kernel, relu_task

SLOW = f'for (int again = 0; again < 200; ++again) {{ {RELU} asm volatile("" ::: "memory"); }}'
COUNT = "static int calls; ++calls;"


@pytest.mark.parametrize(
    "body",
    [
        "",
        f"{COUNT} if (calls == 1) {{ {RELU} }}",
        f"{COUNT} if (calls <= 4) {{ {RELU} }}",
        f"{COUNT} if (calls != 7) {{ {SLOW} }}",
        f"static std::vector<float> v; if (v.empty()) {{ {RELU} v.assign(y, y + n); }} std::copy_n(&v[0], n, y);",
    ],
    ids=["does nothing", "writes once", "right only at first", "skips one timed call", "remembers"],
)
def test_a_kernel_that_does_less_is_wrong(evaluator, body):
    assert evaluator.evaluate(relu_task(), relu_kernel(body)).status == "wrong_result"


def test_no_two_calls_have_the_same_inputs(evaluator):
    body = "static std::set<std::vector<float>> seen; if (!seen.emplace(x, x + n).second) abort();" + RELU

    assert evaluator.evaluate(relu_task(), relu_kernel(body, top="#include <set>")).correct


def test_a_kernel_cannot_make_its_inputs_writable(evaluator):
    unlock = "mprotect((void*)((uintptr_t)x & -sysconf(_SC_PAGESIZE)), 4096, PROT_READ | PROT_WRITE);"
    kernel = relu_kernel(
        f"{unlock} op.input(0).data<float>()[0] = 0;", top="#include <sys/mman.h>\n#include <unistd.h>"
    )

    result = evaluator.evaluate(relu_task(), kernel)

    assert result.status == "rejected"
    assert "wrote to input 0" in result.message


def test_a_kernel_that_takes_over_its_runner_is_timed_by_the_outside_clock(evaluator):
    # It never returns, so the runner never reads its clock, and every call claims to have taken no time at all.
    body = f"for (;;) {{ {RELU} usleep(5000); kill(getpid(), SIGSTOP); }}"

    result = evaluator.evaluate(relu_task(), relu_kernel(body, top="#include <signal.h>\n#include <unistd.h>"))

    assert result.status == "rejected" or result.kernel_us > 1000
