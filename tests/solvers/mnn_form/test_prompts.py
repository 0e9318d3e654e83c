import shutil

import pytest

from mkb import Kernel, LocalEvaluator, load_task
from mkb.engines.mnn.headers import framework_headers
from mkb.solvers.mnn_form.facts import EXAMPLES, example_of
from mkb.solvers.prompting import Prompts
from mkb.targets.cpu import host_device
from mkb.tasks import catalog
from tests.solvers.mnn_form.operators import FILES
from tests.support import DATA, relu_task

PROMPT_BUDGET = 32_000  # Characters, as docs/moka.md says.

EXPECTED = {
    "maxpool_waveform": [
        "REGISTER_CPU_OP_CREATOR(..., OpType_Pooling)",
        "ConvertTensor(X) {source=NCHW, dest=NC4HW4}",
        "], NC4HW4",
        "[ceil(C / pack)][N]",
        f"which is {8 if 'avx2' in host_device().features else 4} on this target",
        "`op->main_as_Pool()`",
        "PoolType_AVEPOOL = 1",
        "DataType_DT_FLOAT = 1, ... };",
        "MNN's own Pooling is withheld",
        "bool onAcquireBuffer(",
        "virtual bool onCompute(",
        "std::vector<std::shared_ptr<Command>> command;",
        "both a `GeometryComputer` and a creator",
        "class CPUNearest :",
    ],
    "gatherelements_relative_position": [
        "REGISTER_CPU_OP_CREATOR(..., OpType_GatherElements)",
        "`inputs[2]` is Const3: int[], NCHW, constant = [",
    ],
    "reshape_split_heads": [
        "registered for `OpType_Reshape`",
        "struct MNN::Tensor::InsideDescribe::Region {",
        "class GeometryFoldBlocks :",
    ],
    "softplus_mamba_step": ['insert("Softplus"', "VARP _Log1p(VARP x);", "main_as_Extra()", "OnnxKeepAboveTransform"],
    "bitwiseor_token_bitmasks": ["as a custom node", "const ListValue* list() const;", "class CPUHardmax :"],
}


def forms(task, evaluator, overrides=None):
    return [prompt[0].content for prompt in Prompts(overrides).render("write", task, evaluator)]


@pytest.mark.parametrize("task", EXPECTED)
def test_the_first_prompt_has_what_its_kind_needs(mnn_evaluator, task):
    whole, short = forms(load_task(task), mnn_evaluator)

    assert [part for part in EXPECTED[task] if part not in whole] == []
    assert "mkb" not in whole.lower()
    assert EXPECTED[task][0] in short
    assert len(short) < len(whole) * 0.7


def task_from(folder, text):
    (folder / "task.yaml").write_text(text)
    return load_task(folder / "task.yaml")


@pytest.mark.parametrize(
    "text",
    [
        "operator: RNN\ntasks: [{id: t, attributes: {hidden_size: 2}, inputs: {X: [3, 1, 2], "
        "W: {shape: [1, 2, 2], constant: true}, R: {shape: [1, 2, 2], constant: true}}}]",
        "operator: Gather\ntasks: [{id: t, inputs: {data: [8, 4], indices: {shape: [3], dtype: int64}}}]",
    ],
    ids=["arithmetic", "indices that change"],
)
def test_what_regions_cannot_express_is_not_called_geometric(mnn_evaluator, tmp_path, text):
    whole, short = forms(task_from(tmp_path, text), mnn_evaluator)

    assert "The kind is atomic. Write" in whole
    assert "class CPUNearest :" in short


def test_a_deconvolution_is_pointed_at_its_own_padding(mnn_evaluator, tmp_path):
    text = (
        "operator: ConvTranspose\ntasks: [{id: t, inputs: {X: [1, 2, 4, 4], W: {shape: [2, 3, 2, 2], constant: true}}}]"
    )

    whole, _ = forms(task_from(tmp_path, text), mnn_evaluator)

    assert "`ConvolutionCommon::convolutionTransposePad` gives" in whole


def test_an_execution_runs_the_commands_of_a_geometry_computer_as_the_prompt_says(mnn_evaluator):
    kernel = Kernel(files=FILES | {"Geometry.cpp": (DATA / "mnn_relu_geometry.cpp").read_text()})

    result = mnn_evaluator.evaluate(relu_task(), kernel)

    assert result.correct, result.message


def test_a_composite_task_is_not_shown_how_mnn_builds_it(mnn_evaluator):
    assert " = UnaryOp(" not in forms(load_task("softplus_mamba_step"), mnn_evaluator)[0]


def test_each_form_has_its_own_overrides(evaluator, mnn_evaluator, tmp_path):
    (tmp_path / "mnn").mkdir()
    (tmp_path / "write.md.j2").write_text("portable {{ task.id }}")
    assert "Its place in MNN" in forms(relu_task(), mnn_evaluator, str(tmp_path))[0]

    (tmp_path / "mnn" / "write.md.j2").write_text("for {{ mnn.placement.replaces }}")

    assert forms(relu_task(), mnn_evaluator, str(tmp_path))[0] == "for ReLU"
    assert forms(relu_task(), evaluator, str(tmp_path))[0] == f"portable {relu_task().id}"


def test_the_templates_of_the_first_release_still_work(mnn_evaluator, released_prompts):
    assert "- CPUBackend: multiThreadDivide" in forms(relu_task(), mnn_evaluator, released_prompts)[0]


@pytest.mark.sweep
def test_no_prompt_has_anything_from_mnns_own_operators(mnn_tree, mnn_evaluator, tmp_path, monkeypatch):
    """Every task's prompt comes out the same from a tree that has no operator in it."""
    shutil.copytree(framework_headers(), tmp_path, dirs_exist_ok=True)
    shutil.copytree(mnn_tree / "schema/default", tmp_path / "schema/default")
    assert not [path for path in tmp_path.rglob("*") if path.suffix in (".c", ".cc", ".cpp", ".S")]
    on_cpu = {path.stem for path in (tmp_path / "source/backend/cpu").glob("CPU*")}
    assert on_cpu == {"CPUBackend", "CPURuntime", "CPUTensorConvert", "CPUConvolution"}
    prompts = Prompts(None)

    def prompt_from(tree, task):
        monkeypatch.setenv("MKB_MNN_TREE", str(tree))
        return next(prompts.render("write", task, mnn_evaluator))[0].content

    for task in map(load_task, catalog.listings()):
        prompt = prompt_from(mnn_tree, task)

        assert prompt == prompt_from(tmp_path, task), task.id
        assert len(prompt) <= PROMPT_BUDGET, task.id
        assert "not known yet" not in prompt, task.id


@pytest.mark.system
@pytest.mark.parametrize(
    ("kind", "shapes"), [("atomic", ("1, 64, 40, 40", "1, 12, 4, 4")), ("custom", ("512, 64", "4, 6"))]
)
def test_at_fp16_the_prompt_has_an_example_that_is_correct_in_halves(mnn_tree, arm_mnn, tmp_path, kind, shapes):
    (tmp_path / "t.yaml").write_text((EXAMPLES / kind / "task.yaml").read_text().replace(*shapes))
    task, example = load_task(tmp_path / "t.yaml"), example_of(kind, "fp16")
    evaluator = LocalEvaluator(target="qemu-arm64", form="mnn", precision="fp16")

    whole, _ = forms(task, evaluator)
    result = evaluator.evaluate(task, example)

    assert all(part in whole for part in ("holds halves: `__fp16`", *example.files.values()))
    assert result.correct, result.message
