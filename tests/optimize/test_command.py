"""`mkb optimize`, from its arguments to what it prints and writes."""

import json
import re
import shutil

import numpy as np
import pytest

from mkb import MkbError
from mkb.errors import Fault
from mkb.graphs.feeds import Given
from mkb.pipeline.evaluator import LocalEvaluator
from mkb.pipeline.user_model import load_model
from tests.optimize.models import HOST, check_app, in_mnn, node, save
from tests.scripted_model import ScriptedModel
from tests.solvers.moka.script import speed_up
from tests.support import mkb_json

FRAMES = ("--shape", "frames=2048")


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.system
@pytest.mark.usefixtures("mnn_tree", "without_regions")
def test_the_winners_go_into_a_model_whose_outputs_match_on_the_users_inputs(optimize, phases_file, project, tmp_path):
    np.savez(tmp_path / "real.npz", x=np.random.default_rng(0).normal(0, 2, (1, 2048, 32)))
    out = tmp_path / "out"

    result = json.loads(optimize(phases_file, "--inputs", tmp_path / "real.npz", "--spots", 1, "--out", out, "--json"))

    assert (result["status"], result["outputs_match"], result["made_up_inputs"]) == ("faster", True, [])
    assert result["speedup"] == pytest.approx(result["before_us"] / result["after_us"])
    assert result["error_after"] < 1e-4
    hottest = result["attempts"][0]
    assert (hottest["spot"]["nodes"], hottest["fate"], hottest["solver"]) == (["phase1", "y"], "kept", "library")
    assert files_in(out) == {"report.html", "report.json", *result["files"]} >= {"model.mnn", "export/CMakeLists.txt"}
    sizes = [(out / name).stat().st_size for name in ("stock.mnn", "model.mnn")]
    assert [result["file_bytes_before"], result["file_bytes_after"]] == sizes
    assert [(each["inputs"], each["any_shape"]) for each in result["regions"]] == [([[1, 2048, 32]], False)]
    assert json.loads((out / "report.json").read_text()) == result

    app = project.build(shutil.copytree(out, tmp_path / "app"), "export")
    check_app(app, phases_file, 2048, within=1e-4, kernels_run=True, LOW_PRECISION="1")  # x86 has no halves.

    # With no kernel to try, nothing helps, and the earlier model must not pass for this result's.
    again = json.loads(optimize(phases_file, *FRAMES, "--spots", 0, "--out", out, "--force", "--json"))

    assert (again["status"], again["speedup"], again["after_us"]) == ("unchanged", 1, again["before_us"])
    assert {path.name for path in out.iterdir()} == {"report.html", "report.json"}


def test_without_the_tree_nodes_are_compared_and_the_whole_model_is_said_to_need_it(optimize, phases_file, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/arctan.cpp").touch()
    out = tmp_path / "out"

    printed = optimize(phases_file, *FRAMES, "--spots", 1, "--kernels", tmp_path / "mine", "--out", out)

    assert "Not tried: arctan.cpp. Name a kernel after a hot spot's operator: Atan." in printed
    for words in ("Where stock MNN's time goes", "the whole-model figure needs MNN's tree", "mkb toolchain mnn-tree"):
        assert words in printed
    assert "`--engine onnxruntime` needs no tree" in printed
    result = json.loads((out / "report.json").read_text())
    assert (result["status"], result["after_us"], result["speedup"]) == ("needs_tree", None, None)
    assert [(each["spot"]["operators"], each["evaluation"]["status"]) for each in result["attempts"]] == [
        ("Atan", "correct")
    ]
    assert {(each["threads"], each["precision"]) for each in result["settings"] if each["us"]} >= {
        (1, "fp32"),
        (1, "low"),
    }
    assert files_in(out) == {"report.html", "report.json"}


def test_an_mnn_file_is_profiled_at_the_shape_given_and_its_names_stay_text(optimize, tmp_path):
    source = save(tmp_path / "m.onnx", [node("Atan", "x", "<b>\x1b[2J")], {"x": [4, "columns"]})
    (tmp_path / "m.mnn").write_bytes(in_mnn(load_model(source, Given({"x": (4, 1)}), HOST)))
    command = [tmp_path / "m.mnn", "--out", tmp_path / "out"]

    assert "--shape x=4xN" in mkb_json("optimize", *command, status=2)["error"]["message"]
    printed = optimize(*command, "--shape", "x=4x512")

    assert "Tuning needs the ONNX model" in printed
    assert "<b>?[2J" in printed
    assert "<b>" not in (tmp_path / "out/report.html").read_text()
    result = json.loads((tmp_path / "out/report.json").read_text())
    assert (result["status"], result["inputs"], result["outputs_match"]) == ("needs_onnx", {"x": [4, 512]}, None)
    assert result["before_us"] and len(result["settings"]) >= 2


@pytest.mark.system
def test_moka_starts_from_the_librarys_kernel_and_a_reply_may_include_its_headers(optimize, phases_file, tmp_path):
    def revised(prompt):
        source = prompt.partition("# The kernel, Atan.cpp\n\n```cpp\n")[2].partition("```")[0]
        return f"```cpp\n// Revised.\n{source}```"

    with ScriptedModel(speed_up("unroll"), revised) as server:
        model = ["--model", "openai/scripted", "--api-base", server.url, "--iterations", 2]
        command = [phases_file, *FRAMES, "--spots", 1, *model, "--out", tmp_path, "--force", "--json"]
        (attempt,) = json.loads(optimize(*command))["attempts"]
        optimize(*command)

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
        ("m.onnx", None, (*FRAMES, "--form", "other"), "form should be"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_nothing_is_written(
    optimize, phases_file, tmp_path, name, content, options, words
):
    (tmp_path / name).write_bytes(content or phases_file.read_bytes())

    with pytest.raises(MkbError, match=re.escape(words)):
        optimize(tmp_path / name, *options, "--out", tmp_path / "out")

    assert not (tmp_path / "out").exists()


def test_a_model_that_mnn_cannot_convert_is_refused_with_the_operator(optimize, tmp_path):
    source = save(tmp_path / "m.onnx", [node("Mish", "x", "y")], {"x": [64]}, opset=18)

    with pytest.raises(MkbError, match="Mish") as caught:
        optimize(source, "--out", tmp_path / "out")

    assert caught.value.code == "mnn_cannot_run"
    assert not (tmp_path / "out").exists()


def test_an_interrupted_command_resumes_and_each_step_is_named_with_the_time_left(
    optimize, phases_file, tmp_path, monkeypatch
):
    jobs, time_model, lines = [], LocalEvaluator.time_model, []

    def counted(evaluator, job):
        jobs.append((evaluator.conditions.threads, job.precision, job.flush_to_zero))
        if len(jobs) == 3:
            raise Fault("target_failed", "the phone was unplugged")
        return time_model(evaluator, job)

    monkeypatch.setattr(LocalEvaluator, "time_model", counted)
    monkeypatch.setattr("mkb.cli.optimize._say", lines.append)
    command = [phases_file, *FRAMES, "--spots", 0, "--out", tmp_path / "out"]
    with pytest.raises(Fault):
        optimize(*command)
    optimize(*command)

    assert [job for job in jobs if jobs.count(job) > 1] == [jobs[2]] * 2
    assert files_in(tmp_path / "out") == {"report.html", "report.json"}
    assert lines[0].startswith("[1/5] Converting the model for MNN")
    assert all(re.fullmatch(r"\[\d/5] .* \(about \d+ (s|min) left\)", line) for line in lines)


def test_no_file_of_the_users_is_replaced_unasked_and_the_model_itself_never(optimize, phases_file, tmp_path):
    (tmp_path / "model.mnn").write_text("mine")

    for arguments in ((phases_file, *FRAMES), (tmp_path / "model.mnn", "--force")):
        with pytest.raises(MkbError) as caught:
            optimize(*arguments, "--out", tmp_path)
        assert caught.value.code == "file_exists"

    assert (tmp_path / "model.mnn").read_text() == "mine"


@pytest.mark.system
@pytest.mark.usefixtures("without_regions")
def test_onnxruntime_needs_no_tree(optimize, phases_file, tmp_path):
    out = tmp_path / "out"

    result = json.loads(optimize(phases_file, *FRAMES, "--spots", 1, "--engine", "onnxruntime", "--out", out, "--json"))

    assert (result["status"], result["outputs_match"]) == ("faster", True)
    assert result["attempts"][0]["spot"]["operators"] == "Atan"
    assert {each["precision"] for each in result["settings"]} == {"fp32"}
    assert files_in(out) >= {"model.onnx", "stock.onnx", "export/CMakeLists.txt", "export/lib/libmkb_operators.so"}
