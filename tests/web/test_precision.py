"""fp16 on a farm: who may ask for it, where it ranks, and what the pages show."""

from mkb.compiler.device import Device
from mkb.farm.fleet.fleet import Fleet
from mkb.farm.storage.tables import DeviceRow, WorkerRow
from mkb.pipeline.options import Measuring
from tests.web.lab import CONDITIONS, ERF, csrf_in


def add_phones(lab):
    with lab.database.write() as tx:
        tx.add(
            WorkerRow(id="ndk", role="builder", compilers={"android": "clang"}, forms=["portable"], online_until=1e12)
        )
        for model, features in (("a", ()), ("b", ("asimdhp",))):
            phone = Device(arch="arm64", model=model, features=features, system="android")
            columns = {"platform": "android", "build_key": model, "description": phone.model_dump_json()}
            tx.add(DeviceRow(name=model, target=f"android:{model}", model=model, online_until=1e12, **columns))


def test_fp16_is_refused_at_submission_where_it_would_be_fp32(lab):
    for route, order in (("evaluations", {"task": ERF, "files": {"k.cpp": "int a;"}}), ("runs", {"solver": "library"})):
        refused = lab.api().post(route, json=order | {"precision": "fp16"})

        assert (refused.status_code, refused.json()["error"]["code"]) == (422, "no_fp16")


def test_of_several_phones_fp16_gets_one_that_has_it(lab):
    add_phones(lab)

    with lab.database.read() as tx:
        offers = [Fleet(tx, None).offer(Measuring(target="android", precision=each)) for each in ("fp32", "fp16")]

    assert [(offer.target, offer.conditions.precision) for offer in offers] == [("a", "fp32"), ("b", "fp16")]


def test_each_precision_has_its_own_board(lab):
    lab.judge(speedup=2)
    lab.judge(speedup=3, conditions=CONDITIONS.model_copy(update={"precision": "fp16"}))
    lab.score()

    boards = lab.api().get("leaderboards").json()

    assert sorted((board["conditions"]["precision"], board["evaluations"]) for board in boards) == [
        ("fp16", 1),
        ("fp32", 1),
    ]


def test_the_form_starts_from_halves_and_submits_at_fp16(lab):
    add_phones(lab)
    browser = lab.browser("red")

    page = browser.get(f"/tasks/{ERF}?precision=fp16")
    sent = browser.post(
        f"/tasks/{ERF}", data={"csrf": csrf_in(page), "source": "int a;", "target": "b", "precision": "fp16"}
    )
    again = browser.get(f"/tasks/{ERF}?from={sent.url.path.rpartition('/')[2]}")

    assert "data&lt;mkb::Half&gt;" in page.text
    assert "<option selected>fp16</option>" in again.text


def test_an_evaluations_page_shows_both_shares_of_the_tolerance(lab):
    job = lab.judge(speedup=2, error_share=0.123, baseline_error_share=0.456)

    page = lab.browser("red").get(f"/jobs/{job}").text

    assert "12.3%" in page
    assert "45.6%" in page
