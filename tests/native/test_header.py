from pathlib import Path

from mkb import Kernel, LocalEvaluator, load_task
from tests.support import relu_kernel, relu_task

HERE = Path(__file__).parent


def test_a_kernel_sees_its_tensors_as_the_header_promises(evaluator):
    result = evaluator.evaluate(load_task(HERE / "contract.yaml"), Kernel.load(HERE / "contract.cpp"))

    assert result.correct, result.printed
    assert result.general, result.general_problem


def test_attributes_arrive_with_their_types_and_a_wrong_type_is_named(evaluator):
    checks = [
        'op.attr<int64_t>("hidden_size", 0) == 2',
        'op.attr<float>("clip", 0) == 0.5f',
        'op.attr<std::string>("direction", "") == "reverse"',
        'op.attr<std::vector<std::string>>("activations", {}).at(0) == "LeakyRelu"',
        'op.attr<std::vector<float>>("activation_alpha", {}).at(0) == 0.25f',
        "!op.has_output(0) && op.has_output(1)",
    ]
    kernel = relu_kernel(prepare=f'if (!({" && ".join(checks)})) abort(); op.attr<int64_t>("clip", 0);')

    result = evaluator.evaluate(load_task(HERE / "attributes.yaml"), kernel)

    assert "read attribute 'clip' with attr<float>" in result.message


def test_parallel_for_runs_on_a_persistent_pool():
    result = LocalEvaluator(threads=3).evaluate(relu_task(), Kernel.load(HERE / "pool.cpp"))

    assert (result.status, result.general, result.conditions.threads) == ("correct", True, 3), result.printed
    assert result.speedup


def test_an_exception_on_a_pool_thread_is_reported():
    body = 'op.parallel_for(2, [](int64_t i) { if (i) throw std::runtime_error("second"); for (;;) usleep(1000); });'

    result = LocalEvaluator(threads=2).evaluate(relu_task(), relu_kernel(body, top="#include <unistd.h>"))

    assert result.status == "crashed"
    assert "exception: second" in result.message
