"""The contents of the form that submits a kernel: as a browser sent them, or taken from an earlier job."""

from collections import Counter
from dataclasses import dataclass, field

from starlette.datastructures import FormData, UploadFile

from mkb.errors import MkbError
from mkb.farm.accounts.teams import Caller
from mkb.farm.queue import jobs
from mkb.farm.queue.handover import JobSpec
from mkb.farm.storage import content, documents
from mkb.farm.storage.database import Transaction
from mkb.system.text import decode

FIRST_FILE = "kernel.cpp"

_OPTIONS = ("target", "engine", "isa", "threads", "precision")


@dataclass(frozen=True)
class Draft:
    files: list[tuple[str, str]] = field(default_factory=list)  # Names and texts. Two may have the same name.
    options: dict[str, str] = field(default_factory=dict)
    job: str | None = None  # The job that the files are from.


def draft_in(form: FormData) -> Draft:
    # A browser sends every line break as CRLF.
    sources = [str(source).replace("\r\n", "\n") for source in form.getlist("source")]
    names = [str(name).strip() for name in form.getlist("name")] + [FIRST_FILE] * len(sources)
    return Draft(list(zip(names, sources, strict=False)), {name: str(form[name]) for name in _OPTIONS if name in form})


def draft_of(tx: Transaction, who: Caller, job_id: str) -> Draft:
    job = jobs.find_readable(tx, who, job_id)
    if not job.source:
        raise MkbError("bad_option", f"job {job.id} has no kernel of its own to edit; choose an evaluation")
    kernel, spec = content.get_kernel(tx, job.source), documents.load(JobSpec, job.order)
    sources = kernel.sources
    options = {name: str(job.target if name == "target" else getattr(spec, name)) for name in _OPTIONS}
    return Draft(sorted(kernel.files.items(), key=lambda file: file[0] not in sources), options, job.id)


async def files_to_submit(form: FormData, draft: Draft) -> dict[str, str]:
    """Returns the files that are attached to the form or, if none are, those in its editor."""
    uploads = [file for file in form.getlist("files") if isinstance(file, UploadFile) and file.filename]
    files = [(str(file.filename), decode(await file.read())) for file in uploads] or draft.files
    if twice := [name for name, count in Counter(name for name, _ in files).items() if count > 1]:
        raise MkbError("bad_kernel", f"two files are named {twice[0][:100]!r}; rename one")
    return dict(files)
