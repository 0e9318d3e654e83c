"""What a device is handed of a job."""

import pytest

from mkb import Kernel, MkbError
from mkb.compiler.build import Build
from mkb.compiler.device import Binary
from mkb.engines.engine import Conversion
from mkb.farm.queue.handover import StoredBuild, open_model_job, without_sources
from mkb.farm.settings import FarmSettings
from mkb.farm.storage.database import Database
from mkb.farm.storage.migrate import migrate
from mkb.pipeline.building import Built
from mkb.pipeline.models import ModelJob, ModelSample
from mkb.pipeline.options import Measuring

JOB = ModelJob(stock=b"", kernels={"node": Kernel.from_source("int secret;")}, sample=ModelSample(inputs=()), seconds=1)


def test_a_device_gets_a_model_jobs_plan_and_none_of_its_source():
    handed = without_sources(JOB)
    assert b"secret" not in handed
    assert (open_model_job(handed).ports, open_model_job(handed).kernels.keys()) == (JOB.ports, {"node"})


@pytest.mark.parametrize("model", ["stock", "tuned"])
def test_a_model_jobs_file_cannot_pass_for_a_model(model):
    file = JOB.model_dump_json().encode()
    with pytest.raises(MkbError, match=r"give an \.mnn file"):
        open_model_job(file, **{model: file})


def test_a_baselines_fallbacks_reach_the_device_as_content_outside_the_builds_record(tmp_path):
    database = Database(FarmSettings(database_url=f"sqlite:///{tmp_path}/farm.db"))
    migrate(database)
    conversion = Conversion(model=b"fast", fallbacks=(Conversion(model=b"exact", packed={"x": (1, 8, 2)}),))
    build = Build(binary=Binary(kernel=b"k", supervisor=b"s", runner=b"r"), diagnostics=())
    built = Built(options=Measuring(), compiler="gcc", build=build, conversion=conversion)

    with database.write() as tx:
        stored = StoredBuild.pack(tx, built, None)
        assert stored.outline.conversion.fallbacks[0].model is None
        assert StoredBuild.model_validate_json(stored.model_dump_json()).unpack(tx) == built
