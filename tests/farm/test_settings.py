import pytest

from mkb import MkbError
from mkb.farm.schema import RunRequest
from mkb.farm.settings import FarmSettings
from mkb.runs.settings import Settings


def test_a_client_can_choose_every_setting_of_a_run_but_those_that_name_a_place_or_weaken_the_sandbox():
    assert Settings.model_fields.keys() - RunRequest.model_fields.keys() == {"api_base", "prompts", "allow_unsandboxed"}


@pytest.mark.parametrize(
    ("variable", "value", "complaint"),
    [
        ("MKB_BROKER_URL", "", "set MKB_BROKER_URL"),
        ("MKB_DATABASE_URL", "nonsense", "MKB_DATABASE_URL: write it as"),
        ("MKB_CA_FILE", __file__, "must start with rediss://"),
        ("MKB_CA_FILE", "/nowhere.crt", "MKB_CA_FILE: .*file"),
        ("MKB_DEVICE_PASSWORD", "short", "MKB_DEVICE_PASSWORD: .*16"),
    ],
)
def test_a_setting_that_is_wrong_or_would_weaken_the_farm_is_refused_by_name(monkeypatch, variable, value, complaint):
    monkeypatch.setenv("MKB_DATABASE_URL", "postgresql://mkb@db/mkb")
    monkeypatch.setenv("MKB_BROKER_URL", "redis://db/0")
    monkeypatch.setenv(variable, value)
    with pytest.raises(MkbError, match=complaint):
        FarmSettings.load()
