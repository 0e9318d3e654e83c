"""Decides whether a phone may take teams' jobs.

A phone is not trusted when it joins, or after a fault, until it has judged a known kernel correct. That check is a
job like any other, of a team that is the farm's own. Builders submit it, so a device worker needs no compiler, and no
right to store a source or make a job.
"""

from sqlalchemy import select

from mkb.errors import MkbError, did_you_mean
from mkb.farm.accounts.teams import CHECKER
from mkb.farm.fleet.fleet import Fleet, aliases
from mkb.farm.queue import intake, transitions
from mkb.farm.schema import ENDED, EvaluationRequest
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import DeviceRow, JobRow, TeamRow
from mkb.frozen import Frozen
from mkb.judge.evaluation import Evaluation
from mkb.pipeline.self_test import KNOWN_TASK, known_kernel, problem_with_known

_CHECKER_ID = 0  # The database numbers other teams from 1.
_REST_S = 60


def admit(tx: Transaction, phone: DeviceRow) -> None:
    """Registers a phone as untrusted. The phone keeps its strikes, so that a flapping link cannot end a quarantine."""
    tx.upsert(DeviceRow, phone.announcement() | {"online_until": 0, "trusted": False})


def unchecked(tx: Transaction) -> list[str]:
    """Returns the names of the phones that are waiting to be trusted."""
    return [phone.name for phone in Fleet(tx, None).online_devices() if not phone.trusted]


def submit_check(tx: Transaction, name: str) -> bool:
    """Submits a check if the phone needs one and has none pending. Returns whether a check was submitted."""
    checker = {"name": CHECKER, "id": _CHECKER_ID, "stored_bytes": None}
    tx.upsert(TeamRow, checker, update=("name",))  # The row lock serialises builders.
    checks = select(JobRow).where(JobRow.team_id == _CHECKER_ID, JobRow.target == name)
    last = tx.scalar(checks.order_by(JobRow.number.desc()).limit(1))
    # A check that ended before it reached the phone points to a builder's trouble, which a quick retry cannot mend.
    if last and (last.state not in ENDED or (not last.device and tx.now - (last.finished_at or 0) < _REST_S)):
        return False
    if name not in unchecked(tx):  # Tested last, since a check may have passed a moment ago.
        return False
    request = EvaluationRequest(task=KNOWN_TASK, files=known_kernel().files, target=name)
    (outcome,) = intake.submit(tx, tx.get_one(TeamRow, _CHECKER_ID), [intake.Submission(request)])
    if isinstance(outcome, MkbError):
        raise outcome
    return True


def note_fault(tx: Transaction, job: JobRow, error: MkbError) -> None:
    # A hot or flat phone recovers by itself, and meanwhile only its check has to wait.
    _distrust(tx, job, error.message, strike=error.code != "phone_unfit")


def note_result(tx: Transaction, job: JobRow, result: Frozen) -> None:
    phone = tx.get_one(DeviceRow, job.device)
    if job.team_id != _CHECKER_ID:
        phone.strikes = 0  # A check clears no strikes, since a phone may pass checks and fail all other jobs.
    elif isinstance(result, Evaluation) and (problem := problem_with_known(result)):
        _distrust(tx, job, problem, strike=True)
    else:
        phone.trusted, phone.problem = True, None


def drain(tx: Transaction, target: str) -> list[str]:
    """Drains the devices that answer to the target, and returns their names.

    A drained device finishes its job, and takes no more.
    """
    devices = _answering(tx, target)
    for device in devices:
        device.drained = True
    return [device.name for device in devices]


def resume(tx: Transaction, target: str) -> list[str]:
    """Ends the drain or quarantine of the devices that answer to the target, and returns their names."""
    devices = _answering(tx, target)
    for device in devices:
        device.drained, device.strikes, device.trusted = False, 0, device.platform != "android"
    return [device.name for device in devices]


def _distrust(tx: Transaction, job: JobRow, problem: str, *, strike: bool) -> None:
    phone = tx.get_one(DeviceRow, job.device)
    phone.trusted, phone.problem, phone.strikes = False, transitions.storable(problem), phone.strikes + strike
    if phone.quarantined:
        transitions.note(tx, job, f"{phone.name} is quarantined, after {phone.strikes} failures in a row")


def _answering(tx: Transaction, target: str) -> list[DeviceRow]:
    devices = tx.scalars(select(DeviceRow).order_by(DeviceRow.name)).all()
    if found := [device for device in devices if target in aliases(device)]:
        return found
    hint = did_you_mean(target, (device.name for device in devices)) or "; `mkb admin devices` lists them"
    raise MkbError("unknown_target", f"no device answers to '{target}'{hint}")
