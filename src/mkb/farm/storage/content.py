"""Sources, tasks and binaries, stored once each under the hash of their content. Workers share nothing else."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

from sqlalchemy import func, select, update

from mkb.errors import MkbError, did_you_mean
from mkb.farm.accounts import stored
from mkb.farm.schema import TaskInfo
from mkb.farm.storage import documents
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import BlobRow, ModelFileRow, SourceRow, TaskRow
from mkb.frozen import digest
from mkb.kernels.kernel import Kernel
from mkb.tasks import catalog
from mkb.tasks.task import Task

MAX_BLOB_BYTES = 256 << 20

# A catalog id, or a Task as JSON. Loading a catalog task runs ONNX Runtime, so that is left to whoever needs the Task.
StoredTask = str | bytes


@dataclass(frozen=True)
class Upload:
    """A task that has been checked, as it is stored."""

    json: bytes
    info: TaskInfo

    @classmethod
    def of(cls, task: Task) -> Self:
        # An upload is never a catalog task, whatever version it claims.
        json = documents.dump(task.model_copy(update={"catalog_version": None})).encode()
        return cls(json, TaskInfo(id=digest(json), name=task.id, operator=task.operator, category=task.category))


def put_blobs(tx: Transaction, *contents: bytes) -> list[str]:
    if (size := max(map(len, contents))) > MAX_BLOB_BYTES:
        raise MkbError(
            "too_large",
            f"this task or its binary takes {size >> 20} MiB, and a farm stores up to {MAX_BLOB_BYTES >> 20}; "
            "use smaller constants, or evaluate it locally",
        )
    hashes = [digest(content) for content in contents]
    # Rows are locked in one order, since builders store the same programs at the same time.
    for name, content in sorted(zip(hashes, contents, strict=True)):
        if not _touch(tx, name):
            tx.upsert(BlobRow, {"hash": name, "data": content, "used_at": tx.now}, update=("used_at",))
    return hashes


def put_model_file(tx: Transaction, team_id: int, content: bytes) -> str:
    (name,) = put_blobs(tx, content)
    tx.upsert(ModelFileRow, {"hash": name, "team_id": team_id})
    stored.hold(tx, team_id, {name: len(content)}, within_quota=True)
    return name


def use_model_files(tx: Transaction, team_id: int, *hashes: str) -> None:
    """Marks the team's files as used, which keeps them from being pruned.

    Another team's file raises the same error as a file that is not stored.
    """
    for name in sorted(hashes):
        if not (tx.get(ModelFileRow, (name, team_id)) and _touch(tx, name)):
            raise MkbError("pruned", f"the file {name} is not stored; upload it with POST /v1/race-files")


def _touch(tx: Transaction, name: str) -> bool:
    touch = update(BlobRow).where(BlobRow.hash == name).values(used_at=tx.now).returning(BlobRow.hash)
    return bool(tx.connection().scalar(touch))


def get_blobs(tx: Transaction, *hashes: str) -> list[bytes]:
    found = dict(tx.execute(select(BlobRow.hash, BlobRow.data).where(BlobRow.hash.in_(hashes))).all())
    if not found.keys() >= set(hashes):
        raise MkbError("pruned", "this job's task or binary is no longer stored; upload and submit it again")
    return [found[name] for name in hashes]


def put_kernels(tx: Transaction, team_id: int, kernels: list[Kernel]) -> None:
    texts = {kernel.hash: documents.dump(kernel) for kernel in kernels}
    if rows := [{"hash": name, "kernel": texts[name], "used_at": tx.now} for name in sorted(texts)]:
        tx.upsert(SourceRow, *rows, update=("used_at",))
        stored.hold(tx, team_id, {name: len(text) for name, text in texts.items()})


def hold_blobs(tx: Transaction, team_id: int, hashes: Collection[str], *, within_quota: bool) -> None:
    sizes = select(BlobRow.hash, func.length(BlobRow.data)).where(BlobRow.hash.in_(hashes))
    stored.hold(tx, team_id, dict(tx.execute(sizes).all()), within_quota=within_quota)


def get_kernel(tx: Transaction, name: str | None) -> Kernel:
    return documents.load(Kernel, tx.get_one(SourceRow, name).kernel)


def put_task(tx: Transaction, team_id: int, upload: Upload) -> TaskInfo:
    put_blobs(tx, upload.json)
    tx.upsert(TaskRow, {**dict(upload.info), "team_id": team_id, "used_at": tx.now})
    stored.hold(tx, team_id, {upload.info.id: len(upload.json)}, within_quota=True)
    return upload.info


def get_task(tx: Transaction, task_id: str) -> StoredTask:
    return task_id if task_id in catalog.all_listings() else get_blobs(tx, task_id)[0]


def use_task(tx: Transaction, team_id: int, task_id: str) -> str:
    """Returns the name of a task that the team may use, and marks the task as used so that it is not pruned."""
    if task_id in catalog.all_listings():
        return task_id
    if row := tx.get(TaskRow, (team_id, task_id)):
        row.used_at = tx.now
        return row.name
    hint = did_you_mean(task_id, catalog.all_listings()) or "; GET /v1/tasks lists them, and POST /v1/tasks adds one"
    raise MkbError("unknown_task", f"there is no task '{task_id}'{hint}")


def list_tasks(tx: Transaction, team_id: int, listed: Mapping[str, catalog.Listing]) -> list[TaskInfo]:
    """Returns the listed tasks of the catalog, and then the team's uploads."""
    own = tx.scalars(select(TaskRow).where(TaskRow.team_id == team_id).order_by(TaskRow.name, TaskRow.id))
    return [
        *(TaskInfo(id=t.id, name=t.id, operator=t.operator, category=t.category) for t in listed.values()),
        *(TaskInfo.model_validate(row, from_attributes=True) for row in own),
    ]
