"""What a device is handed of a race."""

import pytest

from mkb import Kernel, MkbError
from mkb.farm.queue.handover import open_model_job, without_sources
from mkb.pipeline.models import ModelJob, ModelSample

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
