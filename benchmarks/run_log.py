"""Measures the bytes that storing a run writes, for 20 and 200 samples. Run: python -m benchmarks.run_log

Each sample is a prompt, a reply and a judged kernel from the recorded example, and each kernel differs from the others.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import select, text

from benchmarks.farm_rig import private_farm
from mkb import Kernel
from mkb.farm.storage.run_store import append_entry
from mkb.farm.storage.tables import JobRow
from mkb.runs.folder import RunFolder
from mkb.runs.log import Entry, entries_of
from mkb.runs.records import Sample
from tests.support import DATA, bytes_written
from tests.web.lab import ERF, Lab

EXAMPLE = RunFolder(DATA / "run_of_format_1")
(TASK,) = EXAMPLE.manifest().tasks


def entries(count: int) -> Iterator[Entry]:
    record = EXAMPLE.record(TASK)
    reply, trial = record.samples[0].replies[-1], record.samples[0].trials[-1]
    kernels = (Kernel.from_source(f"// {n} of {count}\n{trial.kernel.files['kernel.cpp']}") for n in range(count))
    samples = [Sample(steps=(reply, trial.model_copy(update={"kernel": each})), done=True) for each in kernels]
    return entries_of(record.model_copy(update={"samples": samples}))


def to_a_folder(count: int) -> int:
    with tempfile.TemporaryDirectory() as path, (folder := RunFolder(Path(path))).start(EXAMPLE.manifest()):
        before = bytes_written()
        for entry in entries(count):
            folder.append(TASK, entry)
        return bytes_written() - before


def to_postgres(lab: Lab, count: int) -> int:
    """Returns how much PostgreSQL's write-ahead log grew, with a transaction for each step."""

    def position() -> int:
        with lab.database.read() as tx:
            return int(tx.scalar(text("SELECT pg_current_wal_insert_lsn() - '0/0'")))

    run, before = select(JobRow).where(JobRow.id == lab.run("red", {ERF: [2]})), position()
    for entry in entries(count):
        with lab.database.write() as tx:
            append_entry(tx, tx.scalar(run), TASK, entry)
    return position() - before


def main() -> None:
    with private_farm() as (farm, _, broker), Lab(farm.settings.database_url, broker.url) as lab:
        for name, measure in (("A run's folder", to_a_folder), ("PostgreSQL's log", lambda n: to_postgres(lab, n))):
            few, many = measure(20), measure(200)
            print(f"{name}: {few / 1e6:.2f} MB for 20 samples, {many / 1e6:.2f} MB for 200, {many / few:.1f} times")


if __name__ == "__main__":
    main()
