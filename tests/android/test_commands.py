import pytest

from mkb.targets.android.adb import Attached
from tests.support import mkb, mkb_json, wait_until


def checks(*arguments, **options):
    return {check["name"]: check for check in mkb_json("doctor", *arguments, **options)["checks"]}


def test_devices_and_doctor_show_each_phone_and_explain_those_that_cannot_be_used(new_phone, adb_server):
    ready, hot, stranger, lost = new_phone(), new_phone(), new_phone(trusting=False), new_phone()
    hot.set_heat(3, 88)
    lost.unplug()
    wait_until(lambda: adb_server.state_of(lost.serial) == "offline")

    listed, said = {row["target"]: row for row in mkb_json("devices")}, checks()

    states = [listed[phone.target]["state"] for phone in (ready, hot, stranger, lost)]
    assert states == ["ready", "unfit", "unauthorized", "offline"]
    assert [listed[hot.target][key] for key in ("soc", "cpu_celsius", "battery_percent")] == ["Loopback 1", 88, 80]
    assert "Allow USB debugging" in said[stranger.target]["detail"]
    assert "cable" in said[lost.target]["detail"]
    assert "Loopback 1" in mkb("devices").stdout


def test_missing_usb_permissions_are_explained():
    assert "plugdev" in Attached("1A2B", "no permissions").problem


@pytest.mark.system
def test_doctor_runs_the_whole_path_on_a_phone(phone):
    assert "correct" in checks("--target", "android")["evaluation"]["detail"]
    assert phone.jobs == 1


@pytest.mark.parametrize("step", ["phone", "storage", "ndk"])
def test_doctor_names_the_step_that_fails(phone, tmp_path, step):
    phone.full = step == "storage"
    variables = {"ANDROID_NDK_HOME": str(tmp_path)} if step == "ndk" else {}

    said = checks("--target", "android:absent" if step == "phone" else "android", status=2, **variables)

    assert next(name for name, check in said.items() if not check["ok"]) == step
    assert not said["evaluation"]["ok"]
