"""Jobs in the mnn form go only to builders that have MNN's tree."""

import pytest

from mkb import MkbError
from mkb.farm import intake, ledger, teams
from mkb.farm.fleet import Fleet
from mkb.farm.handover import Order
from mkb.farm.schema import EvaluationRequest, RunRequest
from mkb.farm.tables import DeviceRow, WorkerRow
from mkb.services.builder.main import Builder
from mkb.targets.device import Device
from tests.farm.rig import Farm

CURE = "mkb toolchain mnn-tree"
PORTABLE, ATOMIC = "MKB_KERNEL(Erf)", "REGISTER_CPU_OP_CREATOR(Creator, OpType_UnaryOp);"
PLAIN, WITH_TREE = (
    Builder({"arm64": "gcc"}, ("portable",), False),
    Builder({"arm64": "gcc"}, ("portable", "mnn"), False),
)


@pytest.fixture
def tx(tmp_path):
    description = Device(arch="arm64", model="m", features=()).model_dump_json()
    columns = {"target": "host", "model": "m", "platform": "arm64", "build_key": "k", "description": description}
    with Farm(tmp_path) as farm, farm.database.write() as tx:
        tx.add(DeviceRow(name="host@a", online_until=1e12, **columns))
        yield tx


def join(tx, builder, *, online=True):
    abilities = {"compilers": builder.compilers, "models": list(builder.forms)}
    tx.add(WorkerRow(id=str(builder), role="builder", online_until=1e12 * online, **abilities))


def submit(tx, source=None, **options):
    request = (
        EvaluationRequest(task="erf_gelu_encoder", files={"k.cpp": source}, **options)
        if source
        else RunRequest(solver="library", **options)
    )
    return intake.submit(tx, teams.team_named(tx, "lab"), [intake.Submission(request)])[0]


def forms_taken_by(tx, builder):
    jobs = iter(lambda: ledger.claim(tx, ledger.Seat("builder", builder.takes), "builder", 1000), None)
    return [Order.model_validate_json(job.order).form for job in jobs]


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
        Fleet(tx, None).offer("host", 1, "mnn", "engine")
    assert Fleet(tx, None).obstacle(submit(tx, PORTABLE)) is None


def test_a_job_waits_for_a_builder_with_the_tree_that_is_offline_and_says_so(tx):
    join(tx, PLAIN)
    join(tx, WITH_TREE, online=False)
    assert CURE in Fleet(tx, None).obstacle(submit(tx, ATOMIC))


def test_an_offer_names_the_compiler_of_a_builder_that_has_the_form(tx):
    join(tx, Builder({"arm64": "clang"}, ("portable",), False))
    join(tx, WITH_TREE)
    conditions = Fleet(tx, None).offer("host", 1, "mnn", "engine").conditions
    assert (conditions.form, conditions.compiler) == ("mnn", "gcc")
    listed = [(worker.forms, worker.models) for worker in Fleet(tx, None).describe_workers()]
    assert listed == [(("portable",), ()), (("portable", "mnn"), ())]
