from concurrent.futures import ThreadPoolExecutor

import pytest

from mkb.errors import Fault
from mkb.targets.android import fitness
from mkb.targets.android.adb import Link
from mkb.targets.android.readings import describe
from tests.android.evaluating import evaluate_briefly
from tests.android.phone import BIG_CORE, PRIME_CORE
from tests.support import wait_until

pytestmark = pytest.mark.system


@pytest.mark.parametrize(
    ("trouble", "says"),
    [
        (lambda phone: phone.set_heat(2), "thermal status 2"),
        (lambda phone: phone.set_battery(celsius=43), "is at 43.0 °C"),
        (lambda phone: phone.set_battery(percent=9), "9% of its battery"),
        (lambda phone: phone.set_load(11), "11% busy"),
    ],
    ids=["throttled", "hot", "flat", "busy"],
)
def test_nothing_runs_on_a_phone_that_stays_unfit(phone, monkeypatch, trouble, says):
    monkeypatch.setattr(fitness, "PATIENCE_S", 0)
    trouble(phone)

    with pytest.raises(Fault, match=says):
        evaluate_briefly()
    assert phone.jobs == 0


def test_a_measurement_that_overheats_the_phone_is_repeated_once_it_has_cooled(phone, caplog, monkeypatch):
    monkeypatch.setattr(fitness, "_POLL_S", 0.01)
    phone.on_job = lambda: phone.jobs == 1 and phone.set_heat(1, 80)
    with ThreadPoolExecutor() as pool:
        job = pool.submit(evaluate_briefly)
        wait_until(lambda: "waiting, because" in caplog.text or job.done())
        assert phone.jobs == 1

        phone.set_heat(0, 35)

    assert (job.result().phone.discarded, job.result().phone.cpu_celsius) == (1, 35)


def test_a_phone_whose_clock_drops_in_every_measurement_gives_no_verdict(phone):
    phone.on_job = lambda: phone.set_core(BIG_CORE, 2_800_000, allowed_khz=2_800_000 - phone.jobs)

    with pytest.raises(Fault, match=r"4 measurements were discarded.* throttled"):
        evaluate_briefly()


def test_a_prime_core_that_refuses_the_pin_gives_way_to_the_next_big_one_under_other_conditions(phone):
    phone.set_core(PRIME_CORE, 3_200_000)

    result = evaluate_briefly()

    assert (result.phone.discarded, result.phone.cores_used) == (0, (BIG_CORE,))
    assert result.conditions.cores == "core at 2800 MHz"
    assert result.conditions.device == "Stand-in One (Loopback 1) on its core at 2800 MHz"


def test_a_core_that_is_lost_later_gives_way_to_another_of_its_kind(phone):
    phone.set_core(PRIME_CORE, 2_800_000)
    describe(Link(phone.serial))
    phone.pretend_pins_held()

    state = evaluate_briefly().phone

    assert (state.discarded, state.cores_used) == (1, (BIG_CORE,))


def test_a_core_that_is_lost_later_gives_way_to_another_kind_only_after_a_restart(phone):
    phone.set_core(PRIME_CORE, 3_200_000)
    describe(Link(phone.serial))
    phone.pretend_pins_held()

    with pytest.raises(Fault, match=f"would not keep the work on core {PRIME_CORE}.*restart"):
        evaluate_briefly()
    pins = phone.files / "pins"
    pins.write_text(pins.read_text().replace("boot ", "boot before "))
    assert list(describe(Link(phone.serial)).cores) == [BIG_CORE]


def test_a_little_core_is_never_used_in_place_of_a_big_one(phone):
    phone.set_core(PRIME_CORE, 3_200_000)
    phone.set_core(BIG_CORE, 1_800_000)

    with pytest.raises(Fault, match=f"would not keep the work on core {PRIME_CORE}"):
        evaluate_briefly()


def test_a_phone_that_tells_nothing_of_its_state_is_still_used(phone):
    for name in ("thermalservice", "battery"):
        phone.write(name, f"Can't find service: {name}")

    state = evaluate_briefly().phone

    assert (state.thermal_status, state.cpu_celsius, state.battery_percent) == (None, None, None)
