"""Tuned models in an app, on this machine and in MNN's Arm build."""

import subprocess

import numpy as np
import pytest

from mkb.targets.emulator import DEVICE
from tests.engines.mnn.regions.models import HOST, MOST_ROWS, Model, encoder, floats, in_parts, tokens

pytestmark = pytest.mark.system

# The regions were verified at the first shape. The kernel takes the next two as well, and turns down the fourth.
SHAPES = [(1, 6), (1, 11), (3, 5), (2, MOST_ROWS), (1, 6)]
TURNED_DOWN = "it turned these inputs down: too many rows"
APIS = pytest.mark.parametrize("api", [{}, {"MODULE": "1"}], ids=["session", "module"])


@pytest.fixture(scope="module")
def models():
    """Each model, with its regions and its tuned file."""
    whole, parts = encoder(), encoder("y = MatMul bent w2")
    image = Model(["y = Add x shift"], {"x": floats(1, 6, 2, 3)}, {"shift": floats(3)})
    regions = {"whole": [whole.region(0, 3)], "parts": in_parts(parts), "image": [image.region(0, 0)]}
    return {
        name: (model, regions[name], model.tuned(*regions[name]))
        for name, model in (("whole", whole), ("parts", parts), ("image", image))
    }


class TunedApp:
    def __init__(self, project, folder, models, device):
        files = {f"exported/{path}": data for path, data in HOST.app_folder(models["parts"][1], device).items()}
        for path, data in (files | {name: tuned for name, (_, _, tuned) in models.items()}).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)
        self.app, self.models = project.build(folder), models

    def run(self, name, shapes=SHAPES, within=1e-5, **environment):
        """Checks the results against ONNX Runtime's, and returns the graph kernel's status."""
        model = self.models[name][0]
        (input_name,) = model.inputs
        inputs = [tokens(*shape) if input_name == "ids" else floats(*shape) for shape in shapes]
        narrowed = (x.astype(np.int32) if input_name == "ids" else x for x in inputs)
        for x, got in zip(inputs, self.app.run(name, *narrowed, **environment), strict=True):
            np.testing.assert_allclose(got, model.run({input_name: x})["y"].ravel(), atol=within)
        return self.app.status("graph")


@pytest.fixture(scope="module")
def tuned(project, tmp_path_factory, models, evaluator):
    return TunedApp(project, tmp_path_factory.mktemp("tuned"), models, evaluator.device)


@pytest.fixture(scope="module", params=["fp32", "fp16"])
def on_arm(request, arm_project, tmp_path_factory, models):
    """The app, the environment in which its kernels fit, and that in which they do not."""
    device = DEVICE.model_copy(update={"precision": request.param})
    settings = [{}, {"LOW_PRECISION": "1"}][:: 1 if request.param == "fp32" else -1]
    return TunedApp(arm_project, tmp_path_factory.mktemp("tuned"), models, device), *settings


@APIS
def test_one_kernel_takes_the_shapes_that_it_can_and_mnn_the_rest(tuned, api):
    assert tuned.run("whole", **api) == (4, 1, TURNED_DOWN)
    assert tuned.app.printed.count("packed") == 1


@APIS
def test_each_region_chooses_for_itself(tuned, api):
    assert tuned.run("parts", **api) == (8, 2, TURNED_DOWN)
    assert tuned.app.status("relu") == (2, 3, "it turned these inputs down: it was verified at other shapes")


def test_a_session_may_start_at_a_shape_that_is_turned_down(tuned):
    assert tuned.run("whole", SHAPES[3:]) == (1, 1, TURNED_DOWN)


@pytest.mark.parametrize("setting", ["RELEASE_MODEL", "FROM_BUFFER", "PLAIN_SESSION", "LOW_PRECISION"])
def test_no_way_of_using_a_session_keeps_the_kernels_out_on_x86(tuned, setting):
    assert tuned.run("parts", SHAPES[:3], **{setting: "1"}) == (6, 0, "")
    assert tuned.run("parts", SHAPES[:4], **{setting: "1"}) == (6, 2, TURNED_DOWN)


def test_a_clone_of_a_module_has_a_kernel_of_its_own(tuned):
    assert tuned.run("whole", MODULE="1", CLONE="1") == (4, 1, TURNED_DOWN)
    assert tuned.app.printed.count("packed") == 2


def test_a_module_may_be_given_a_packed_input(tuned):
    assert tuned.run("image", [(1, 6, 2, 3), (2, 9, 2, 3)], MODULE="1", PACKED_INPUT="1") == (1, 1, TURNED_DOWN)


@APIS
@pytest.mark.parametrize("name", ["whole", "parts"])
def test_beside_another_release_of_mnn_the_model_is_the_stock_one(tuned, name, api):
    assert tuned.run(name, POSE_AS_MNN="3.7.0", **api) == (0, 0, "this is MNN 3.7.0, not 3.6.1")


@APIS
def test_mnns_own_loaders_fail_and_name_ours(tuned, api):
    with pytest.raises(subprocess.CalledProcessError) as failure:
        tuned.run("whole", PLAIN_LOADER="1", **api)
    assert failure.value.returncode == 1
    assert "load it with mkb_kernels::load_model or load_module" in failure.value.stdout


@pytest.mark.parametrize(
    "damage", [lambda file: file[:-1000], lambda file: file[:1000] + file[-2000:]], ids=["no end", "no middle"]
)
def test_a_file_that_is_cut_short_does_not_run(tuned, damage):
    (tuned.app.folder / "damaged").write_bytes(damage(tuned.models["whole"][2]))
    with pytest.raises(subprocess.CalledProcessError) as failure:
        tuned.app.run("damaged", tokens(1, 6).astype(np.int32))
    assert failure.value.returncode == 1


@APIS
def test_on_arm_kernels_run_only_at_their_own_precision(on_arm, api):
    tuned, fitting, other = on_arm

    assert tuned.run("parts", within=5e-3, RELEASE_MODEL="1", **fitting, **api) == (8, 2, TURNED_DOWN)
    taken, passed, why = tuned.run("parts", within=5e-3, **other, **api)
    assert (taken, passed, why[:12]) == (0, 10, "it is for fp")


def test_the_readme_says_which_shapes_each_kernel_takes(models):
    readme = HOST.app_folder(models["parts"][1], DEVICE)["README.md"].decode()

    assert "| 2 | Any shapes that it does not turn down |" in readme
    assert "| 1 | Only [1, 6, 96] |" in readme
