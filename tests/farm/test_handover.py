"""What a device is handed of a race."""

import pytest

from mkb import Kernel, MkbError
from mkb.farm.handover import open_race, race_for_device
from mkb.optimize.race import Race, Sample

RACE = Race(stock=b"", kernels={"node": Kernel.from_source("int secret;")}, sample=Sample(inputs=()), seconds=1)


def test_a_device_gets_a_races_plan_and_none_of_its_source():
    handed = race_for_device(RACE)
    assert b"secret" not in handed
    assert (open_race(handed).case, open_race(handed).kernels.keys()) == (RACE.case, {"node"})


@pytest.mark.parametrize("model", ["stock", "tuned"])
def test_a_races_file_cannot_pass_for_a_model(model):
    file = RACE.model_dump_json().encode()
    with pytest.raises(MkbError, match=r"give an \.mnn file"):
        open_race(file, **{model: file})
