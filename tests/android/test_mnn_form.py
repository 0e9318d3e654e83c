import pytest

from mkb import LocalEvaluator
from mkb.engines.mnn import wheel
from mkb.engines.mnn.releases import android_library
from tests.engines.mnn.form.kernels import example


@pytest.fixture
def express_library(native_kits):
    """The stand-in's libMNN.so only names the wheel's library, and a kernel must link to one that has MNN's symbols."""
    library = android_library().with_name("libMNN_Express.so")
    library.symlink_to(wheel.engine())
    yield
    library.unlink()


@pytest.mark.system
def test_each_kind_runs_in_a_real_mnn_on_the_stand_in_phone(mnn_tree, phone, express_library):
    evaluator = LocalEvaluator(target="android", threads=2, timeout=60)
    for kind in ("atomic", "geometric", "composite"):
        result = evaluator.evaluate(*example(kind))
        assert (result.status, result.general, result.baseline_problem) == ("correct", True, None), result.message
        assert (result.conditions.form, result.target) == ("mnn", phone.target)
