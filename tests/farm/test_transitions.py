"""The rules of the queue, on both databases, with this process in the workers' place."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import create_engine, func, select, text, true, update
from sqlalchemy.exc import IntegrityError

from mkb import MkbError
from mkb.compiler.device import Device
from mkb.errors import Fault
from mkb.farm.accounts import teams
from mkb.farm.fleet.fleet import Fleet
from mkb.farm.queue import intake, transitions
from mkb.farm.queue.sweeper import sweep
from mkb.farm.schema import EvaluationRequest, RunRequest
from mkb.farm.storage import content
from mkb.farm.storage.migrate import migrate
from mkb.farm.storage.prune import prune
from mkb.farm.storage.tables import BlobRow, DeviceRow, EventRow, JobRow, Row, SourceRow, TaskRow, WorkerRow
from mkb.judge.findings import Findings
from tests.farm.rig import Farm
from tests.support import relu_task

REQUEST = EvaluationRequest(task="erf_gelu_encoder", files={"kernel.cpp": ""})
BUILDER = transitions.Consumer("builder", lambda *_: true())


@pytest.fixture(params=["postgres", "sqlite"])
def farm(request, tmp_path):
    servers = map(request.getfixturevalue, ["postgres", "broker"]) if request.param == "postgres" else ()
    with Farm(tmp_path, *servers) as farm:
        yield farm


def device(name="phone", key="key", online_until=1e12):
    columns = {
        "target": "host",
        "model": key,
        "platform": "arm64",
        "description": Device(arch="arm64", model=key, features=()).model_dump_json(),
        "online_until": online_until,
    }
    return DeviceRow(name=name, build_key=key, **columns)


def consumer_of(row):
    return transitions.Consumer("device", lambda *_: true(), row)


def submit(farm, team="lab", count=1, *, built=False, request=REQUEST, key=None):
    with farm.database.write() as tx:
        jobs = intake.submit(tx, teams.team_named(tx, team), [intake.Submission(request, key)] * count)
        for job in jobs if built else ():
            transitions.pass_on(tx, job, "device", "built", built_for="key")
    return jobs[-1]


def claim(farm, consumer=BUILDER, lease_s=1000):
    with farm.database.write() as tx:
        return transitions.claim(tx, consumer, "worker", lease_s)


def finish(farm, claimed, seconds=0):
    with farm.database.write() as tx:
        job = transitions.held(tx, claimed)
        job.since = tx.now - seconds
        transitions.finish(tx, job, Findings())


def reread(farm, job):
    with farm.database.read() as tx:
        return tx.get(JobRow, job.number)


def swept(farm, patience_s=1000):
    sweep(farm.database, farm.notifier, patience_s)


def test_the_migrations_make_the_tables_that_the_models_describe(farm, postgres, tmp_path):
    with farm.database.read() as tx:
        assert compare_metadata(MigrationContext.configure(tx.connection()), Row.metadata) == []

    # Alembic compares neither check constraints nor the conditions of indexes.
    rules = (
        "SELECT sql FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL"
        if farm.embedded
        else "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' AND tablename <> 'alembic_version' UNION "
        "SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE conname LIKE 'ck%'"
    )
    url = "sqlite://" if farm.embedded else postgres.new_database().replace("://", "+psycopg2://")
    with create_engine(url).connect() as fresh:
        Row.metadata.create_all(fresh)
        assert set(fresh.execute(text(rules))) == set(farm.sql(rules))


def test_a_database_from_a_later_release_is_refused(farm):
    with farm.database.write() as tx:
        tx.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(MkbError, match="upgrade mkb"):
        migrate(farm.database)


def test_racing_workers_never_take_the_same_job(farm):
    submit(farm, count=30)
    with ThreadPoolExecutor(6) as pool:
        lots = pool.map(lambda _: [job.id for job in iter(lambda: claim(farm), None)], range(6))
    assert list(Counter(job for lot in lots for job in lot).values()) == [1] * 30


def test_racing_submissions_keep_to_one_key_and_to_the_quota(farm):
    farm.new_team("small", queued_jobs=3)
    with ThreadPoolExecutor(6) as pool:
        assert len({job.id for job in pool.map(lambda _: submit(farm, key="k"), range(6))}) == 1
        assert sum(isinstance(each, JobRow) for each in pool.map(lambda _: submit(farm, "small"), range(12))) == 3


def test_each_submission_of_a_batch_has_its_own_outcome(farm):
    farm.new_team("small", queued_jobs=2)
    unknown, other = REQUEST.model_copy(update={"task": "none"}), REQUEST.model_copy(update={"threads": 2})
    batch = [(REQUEST, "a"), (unknown, "b"), (REQUEST, "a"), (other, "a"), (other, None), (other, None)]
    with farm.database.write() as tx:
        outcomes = intake.submit(tx, teams.team_named(tx, "small"), [intake.Submission(*each) for each in batch])
    said = [each.code if isinstance(each, MkbError) else each.number for each in outcomes]
    assert said == [1, "unknown_task", 1, "key_reused", 2, "queue_full"]


def test_only_the_latest_attempt_can_write(farm):
    submit(farm)
    stale = claim(farm, lease_s=-1)
    swept(farm)
    fresh = claim(farm)
    with pytest.raises(transitions.LeaseLost):
        finish(farm, stale)
    with farm.database.write() as tx:
        assert (transitions.renew(tx, stale, 10), transitions.renew(tx, fresh, 10)) == (False, True)
    finish(farm, fresh)
    with pytest.raises(transitions.LeaseLost):
        finish(farm, fresh)


def test_a_job_that_meets_faults_pauses_longer_each_time_and_then_fails(farm):
    number, pauses = submit(farm).number, []
    for _ in range(transitions.MAX_TRIES):
        with farm.database.write() as tx:
            transitions.set_back(tx, job := tx.get(JobRow, number), Fault("odd", "it broke"))
            pauses.append(round(job.since - tx.now))
    assert (pauses, job.state, job.error_code) == ([0, 1, 3, 0], "failed", "odd")

    paused = submit(farm)
    with farm.database.write() as tx:
        tx.get(JobRow, paused.number).since += 1000
    assert claim(farm) is None


def test_the_database_itself_refuses_a_second_ending_and_a_second_job_on_a_device(farm):
    submit(farm, count=2, built=True)
    first = claim(farm, consumer_of(device()))
    with pytest.raises(IntegrityError):
        claim(farm, consumer_of(device()))
    finish(farm, first)
    with pytest.raises(IntegrityError), farm.database.write() as tx:
        tx.add(EventRow(job=first.number, number=99, at=0, state="failed", message=""))


def test_a_single_evaluation_goes_ahead_of_another_teams_backlog(farm):
    farm.new_team("other")
    submit(farm, "other", built=True)
    finish(farm, claim(farm, consumer_of(device())), seconds=5)
    submit(farm, "lab", 190, built=True)
    for _ in range(10):
        finish(farm, claim(farm, consumer_of(device())), seconds=1)
    single = submit(farm, "other", built=True)
    assert claim(farm, consumer_of(device())).id == single.id


def test_busy_teams_get_equal_device_seconds_and_an_idle_one_saves_none_up(farm):
    farm.new_team("slow")
    quick = submit(farm, "lab", 60, built=True).team_id
    for _ in range(20):
        finish(farm, claim(farm, consumer_of(device())), seconds=1)
    submit(farm, "slow", 20, built=True)
    seconds = Counter()
    for _ in range(36):
        job = claim(farm, consumer_of(device()))
        finish(farm, job, seconds=(taken := 1 if job.team_id == quick else 5))
        seconds[job.team_id] += taken
    assert max(seconds.values()) - min(seconds.values()) <= 5


def test_a_job_for_a_device_that_has_gone_says_so_and_in_the_end_fails(farm):
    with farm.database.write() as tx:
        tx.add(device(online_until=0))
    job = submit(farm, request=REQUEST.model_copy(update={"target": "phone"}))
    swept(farm)
    with farm.database.read() as tx:
        assert "no device worker offers 'phone'" in Fleet(tx, None).obstacle(job)
    assert reread(farm, job).state == "queued"
    swept(farm, patience_s=1e-9)
    assert reread(farm, job).error_code == "nobody_offers"


def test_patience_starts_again_when_the_device_comes_back(farm):
    job = submit(farm, built=True)
    swept(farm)
    assert reread(farm, job).stranded_at
    with farm.database.write() as tx:
        tx.add(device())
    swept(farm, patience_s=1e-9)
    assert (reread(farm, job).state, reread(farm, job).stranded_at) == ("queued", None)


def test_a_job_is_built_again_when_only_another_kind_of_device_is_left(farm):
    job = submit(farm, built=True)
    with farm.database.write() as tx:
        tx.add_all(
            [device(key="another"), WorkerRow(id="b", role="builder", compilers={"arm64": "gcc"}, online_until=1e12)]
        )
    swept(farm)
    assert (reread(farm, job).stage, reread(farm, job).built_for) == ("builder", None)


def test_a_run_whose_client_has_gone_is_closed(farm):
    run = submit(farm, request=RunRequest(solver="client"))
    swept(farm)
    assert reread(farm, run).stage == "client"
    with farm.database.write() as tx:
        tx.execute(update(JobRow).values(lease_until=0))
    swept(farm)
    assert (reread(farm, run).state, reread(farm, run).stage) == ("queued", "agent")


def test_a_message_that_postgres_could_not_store_still_ends_the_job(farm):
    submit(farm)
    job = claim(farm)
    with farm.database.write() as tx:
        transitions.fail(tx, transitions.held(tx, job), MkbError("odd", "a\0b\ud800"))
    assert reread(farm, job).error_message == "a?b?"


def test_pruning_keeps_what_unfinished_jobs_need(farm):
    def counts():
        with farm.database.read() as tx:
            return [tx.scalar(select(func.count()).select_from(t)) for t in (JobRow, SourceRow, TaskRow, BlobRow)]

    def pruned(days):
        with farm.database.write() as tx:
            prune(tx, days)
        return counts()

    with farm.database.write() as tx:
        task = content.put_task(tx, teams.team_named(tx, "lab").id, content.Upload.of(relu_task()))
    submit(farm, request=REQUEST.model_copy(update={"task": task.id}))
    job = claim(farm)
    with farm.database.write() as tx:
        content.put_blobs(tx, b"binary", b"binary")
        content.put_model_file(tx, job.team_id, b"model")
    assert pruned(days=0) == [1, 1, 1, 3]
    finish(farm, job)
    assert pruned(days=None) == pruned(days=1) == [1, 1, 1, 1]
    assert pruned(days=0) == [0, 0, 0, 0]


def test_content_beyond_the_limit_is_refused(farm):
    with pytest.raises(MkbError, match="up to 256"), farm.database.write() as tx:
        content.put_blobs(tx, bytes(content.MAX_BLOB_BYTES + 1))


def test_a_job_leaves_a_phone_that_is_being_checked_for_one_that_is_ready(farm):
    job = submit(farm, built=True)
    with farm.database.write() as tx:
        tx.add(device("flat"))
        tx.flush()
        tx.get(DeviceRow, "flat").trusted = False
        assert "flat has not yet passed its check" in Fleet(tx, None).obstacle(tx.get(JobRow, job.number))
        tx.add(device("ready", key="another model"))

    swept(farm)

    assert reread(farm, job).stage == "builder"
    with farm.database.read() as tx:
        assert [row.name for row in Fleet(tx, None).online_devices("host")] == ["ready"]
