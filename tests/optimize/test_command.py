"""`mkb optimize`, as a user runs it."""

import json

import numpy as np
import pytest

from mkb.optimize.model import load_model
from mkb.tasks.importing.feeds import Given
from tests.optimize.models import node, save
from tests.scripted_model import ScriptedModel
from tests.solvers.moka.script import speed_up
from tests.support import mkb, mkb_json

FRAMES = ("--shape", "frames=2048")


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_the_winners_go_into_a_model_whose_outputs_match_on_the_users_inputs(mnn_tree, phases_file, tmp_path):
    np.savez(tmp_path / "real.npz", x=np.random.default_rng(0).normal(0, 2, (1, 2048, 32)))
    out = tmp_path / "out"

    result = mkb_json(
        "optimize",
        phases_file,
        "--inputs",
        tmp_path / "real.npz",
        "--spots",
        1,
        "--out",
        out,
        MKB_MNN_TREE=str(mnn_tree),
    )

    assert (result["status"], result["outputs_match"], result["made_up_inputs"]) == ("faster", True, [])
    assert result["speedup"] == pytest.approx(result["before_us"] / result["after_us"])
    assert result["error_after"] < 1e-4
    hottest = result["attempts"][0]
    assert (hottest["spot"]["nodes"], hottest["fate"], hottest["solver"]) == (["phase1", "y"], "kept", "library")
    assert files_in(out) == {"report.html", "report.json", *result["files"]} >= {"model.mnn", "export/CMakeLists.txt"}
    assert json.loads((out / "report.json").read_text()) == result

    # With no kernel to try, nothing helps, and the earlier model must not pass for this result's.
    again = mkb_json(
        "optimize", phases_file, *FRAMES, "--spots", 0, "--out", out, "--force", MKB_MNN_TREE=str(mnn_tree)
    )

    assert (again["status"], again["speedup"], again["after_us"]) == ("unchanged", 1, again["before_us"])
    assert files_in(out) == {"report.html", "report.json"}


def test_without_the_tree_nodes_are_compared_and_the_whole_model_figure_is_said_to_need_it(phases_file, tmp_path):
    printed = mkb("optimize", phases_file, *FRAMES, "--spots", 1, "--out", tmp_path)

    assert printed.returncode == 0, printed.stderr
    for words in ("Where stock MNN's time goes", "the whole-model figure needs MNN's tree", "mkb toolchain mnn-tree"):
        assert words in printed.stdout
    result = json.loads((tmp_path / "report.json").read_text())
    assert (result["status"], result["after_us"], result["speedup"]) == ("needs_tree", None, None)
    assert [(each["spot"]["operators"], each["evaluation"]["status"]) for each in result["attempts"]] == [
        ("Atan", "correct")
    ]
    assert {(each["threads"], each["precision"]) for each in result["settings"] if each["us"]} >= {
        (1, "fp32"),
        (1, "low"),
    }
    assert files_in(tmp_path) == {"report.html", "report.json"}


def test_an_mnn_file_is_profiled_at_the_shape_given_and_its_names_stay_text(workshop, tmp_path):
    source = save(tmp_path / "m.onnx", [node("Atan", "x", "<b>\x1b[2J")], {"x": [4, "columns"]})
    content = load_model(source, Given({"x": (4, 1)})).model_copy(update={"content": source.read_bytes()})
    (tmp_path / "m.mnn").write_bytes(workshop.stock(content))
    command = ["optimize", tmp_path / "m.mnn", "--out", tmp_path / "out"]

    assert "--shape x=4xN" in mkb_json(*command, status=2)["error"]["message"]
    printed = mkb(*command, "--shape", "x=4x512").stdout

    assert "Tuning needs the ONNX model" in printed
    assert "<b>?[2J" in printed
    assert "<b>" not in (tmp_path / "out/report.html").read_text()
    result = json.loads((tmp_path / "out/report.json").read_text())
    assert (result["status"], result["inputs"], result["outputs_match"]) == ("needs_onnx", {"x": [4, 512]}, None)
    assert result["before_us"] and len(result["settings"]) >= 2


@pytest.mark.system
def test_moka_starts_from_the_librarys_kernel_and_a_reply_may_include_its_headers(phases_file, tmp_path):
    def revised(prompt):
        source = prompt.partition("# The kernel, Atan.cpp\n\n```cpp\n")[2].partition("```")[0]
        return f"```cpp\n// Revised.\n{source}```"

    with ScriptedModel(speed_up("unroll"), revised) as server:
        model = ["--model", "openai/scripted", "--api-base", server.url, "--iterations", 2]
        command = ["optimize", phases_file, *FRAMES, "--spots", 1, *model, "--out", tmp_path, "--force"]
        (attempt,) = mkb_json(*command)["attempts"]
        mkb_json(*command)

    assert len(server.prompts) == 2, "the second command paid for nothing"
    record = json.loads(next(tmp_path.glob(f"runs/{attempt['task']}/tasks/*.json")).read_text())
    first, second = (step for step in record["samples"][0]["steps"] if step["kind"] == "trial")
    assert "Atan.cpp" in first["kernel"]["files"]
    assert second["kernel"]["files"]["kernel.cpp"].startswith("// Revised.")
    assert second["evaluation"]["status"] == "correct"


@pytest.mark.parametrize(
    ("name", "content", "options", "words"),
    [
        ("m.onnx", b"junk", (), "m.onnx: not an ONNX model"),
        ("m.mnn", b"junk", (), "m.mnn: not an MNN model"),
        ("m.tflite", b"junk", (), "ends in .onnx or .mnn"),
        ("m.onnx", None, (), "--shape x=1xNx32"),
        ("m.onnx", None, (*FRAMES, "--form", "mnn"), "only portable kernels"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_nothing_is_written(
    phases_file, tmp_path, name, content, options, words
):
    (tmp_path / name).write_bytes(content or phases_file.read_bytes())

    result = mkb_json("optimize", tmp_path / name, *options, "--out", tmp_path / "out", status=2)

    assert words in result["error"]["message"]
    assert not (tmp_path / "out").exists()


def test_a_model_that_mnn_cannot_convert_is_refused_with_the_operator(tmp_path):
    source = save(tmp_path / "m.onnx", [node("Mish", "x", "y")], {"x": [64]}, opset=18)

    error = mkb_json("optimize", source, "--out", tmp_path / "out", status=2)["error"]

    assert (error["code"], "Mish" in error["message"]) == ("mnn_cannot_run", True)


def test_no_file_of_the_users_is_replaced_unasked_and_the_model_itself_never(phases_file, tmp_path):
    (tmp_path / "model.mnn").write_text("mine")

    unasked = mkb_json("optimize", phases_file, *FRAMES, "--out", tmp_path, status=2)
    itself = mkb_json("optimize", tmp_path / "model.mnn", "--out", tmp_path, "--force", status=2)

    assert unasked["error"]["code"] == itself["error"]["code"] == "file_exists"
    assert (tmp_path / "model.mnn").read_text() == "mine"
