"""Jobs in the mnn form go only to builders that have MNN's tree."""

import pytest

from mkb import MkbError
from mkb.compiler.device import Device
from mkb.farm.accounts import teams
from mkb.farm.fleet.fleet import Fleet, platform_of
from mkb.farm.queue import intake, transitions
from mkb.farm.queue.handover import JobSpec
from mkb.farm.schema import EvaluationRequest, RunRequest
from mkb.farm.storage.tables import DeviceRow, WorkerRow
from mkb.pipeline.options import Measuring
from mkb.services.builder.main import BuildWorker
from mkb.system.sandbox import ALL_GUARDS
from tests.farm.rig import Farm

CURE = "mkb toolchain mnn-tree"
PORTABLE, ATOMIC = "MKB_KERNEL(Erf)", "REGISTER_CPU_OP_CREATOR(Creator, OpType_UnaryOp);"
PLAIN, WITH_TREE = (
    BuildWorker({"arm64": "gcc"}, ("portable",), ALL_GUARDS),
    BuildWorker({"arm64": "gcc"}, ("portable", "mnn"), ALL_GUARDS),
)


@pytest.fixture
def tx(tmp_path):
    description = Device(arch="arm64", model="m", features=()).model_dump_json()
    columns = {"target": "host", "model": "m", "platform": "arm64", "build_key": "k", "description": description}
    with Farm(tmp_path) as farm, farm.database.write() as tx:
        tx.add(DeviceRow(name="host@a", online_until=1e12, **columns))
        yield tx


def join(tx, builder, *, online=True):
    abilities = {"compilers": builder.compilers, "forms": list(builder.forms)}
    tx.add(WorkerRow(id=str(builder), role="builder", online_until=1e12 * online, **abilities))


def submit(tx, source=None, **options):
    request = (
        EvaluationRequest(task="erf_gelu_encoder", files={"k.cpp": source}, **options)
        if source
        else RunRequest(solver="library", **options)
    )
    return intake.submit(tx, teams.team_named(tx, "lab"), [intake.Submission(request)])[0]


def forms_taken_by(tx, builder):
    jobs = iter(lambda: transitions.claim(tx, transitions.Consumer("builder", builder.takes), "builder", 1000), None)
    return [JobSpec.model_validate_json(job.order).form for job in jobs]


def test_a_builder_without_the_tree_leaves_the_mnn_form_to_one_that_has_it(tx):
    submit(tx, ATOMIC)
    submit(tx, PORTABLE, form="mnn")
    submit(tx, PORTABLE)
    assert forms_taken_by(tx, PLAIN) == ["portable"]
    submit(tx, PORTABLE)
    assert forms_taken_by(tx, WITH_TREE) == ["mnn", "mnn", "portable"]


def test_a_farm_with_no_tree_refuses_the_mnn_form_and_names_the_cure(tx):
    join(tx, PLAIN)
    assert CURE in submit(tx, ATOMIC).message
    assert CURE in submit(tx, form="mnn").message
    with pytest.raises(MkbError, match=CURE):
        Fleet(tx, None).offer(Measuring(form="mnn"))
    assert Fleet(tx, None).obstacle(submit(tx, PORTABLE)) is None


def test_a_job_waits_for_a_builder_with_the_tree_that_is_offline_and_says_so(tx):
    join(tx, PLAIN)
    join(tx, WITH_TREE, online=False)
    assert CURE in Fleet(tx, None).obstacle(submit(tx, ATOMIC))


def test_an_offer_names_the_compiler_of_a_builder_that_has_the_form(tx):
    join(tx, BuildWorker({"arm64": "clang"}, ("portable",), ALL_GUARDS))
    join(tx, WITH_TREE)
    conditions = Fleet(tx, None).offer(Measuring(form="mnn")).conditions
    assert (conditions.form, conditions.compiler) == ("mnn", "gcc")
    listed = [(worker.forms, worker.models) for worker in Fleet(tx, None).describe_workers()]
    assert listed == [(("portable",), ()), (("portable", "mnn"), ())]


def test_a_simulated_core_waits_for_a_builder_that_has_the_engines_arm_build(tx):
    core = Device(arch="arm64", model="core", features=(), emulated=True, timing="estimated")
    columns = {"model": "core", "platform": platform_of(core), "build_key": "s", "description": core.model_dump_json()}
    tx.add(DeviceRow(name="sim:core@a", target="sim:core", online_until=1e12, **columns))
    join(tx, without := BuildWorker({"qemu-arm64": "gcc"}, ("portable",), ALL_GUARDS))

    assert "mkb toolchain mnn-arm64" in Fleet(tx, None).obstacle(submit(tx, PORTABLE, target="sim:core"))
    assert forms_taken_by(tx, without) == []
    assert forms_taken_by(tx, BuildWorker({"sim": "gcc"}, ("portable",), ALL_GUARDS)) == ["portable"]
