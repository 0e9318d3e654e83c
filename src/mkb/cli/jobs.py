"""The `mkb jobs` commands, which show and manage a team's jobs on a farm."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mkb.cli.options import Json
from mkb.cli.output import plain, print_json, print_table
from mkb.cli.quotas import USE_COLUMNS, use_of
from mkb.cli.saving import save_all
from mkb.errors import MkbError
from mkb.system.files import write_file

if TYPE_CHECKING:
    from mkb.farm.client.api import Api
    from mkb.farm.schema import Job, JobSummary

app = typer.Typer(invoke_without_command=True)

_Id = Annotated[str, typer.Argument(metavar="ID")]


@app.callback()
def list_jobs(
    context: typer.Context,
    state: Annotated[str | None, typer.Option(help="queued, running, done, failed or cancelled.")] = None,
    kind: Annotated[str | None, typer.Option(help="evaluation, examination, baseline, race or run.")] = None,
    run: Annotated[str | None, typer.Option(metavar="ID", help="Only this run's evaluations.")] = None,
    limit: Annotated[int, typer.Option(min=1)] = 20,
    json: Json = False,
) -> None:
    """List your team's jobs on the farm at MKB_SERVER, newest first."""
    if command := context.invoked_subcommand:
        context.default_map = {command: {"json": json}}  # So that --json may also stand before the command.
        return
    jobs = list(itertools.islice(_api().jobs(state=state, kind=kind, run=run, limit=min(limit, 500)), limit))
    if json:
        print_json([job.model_dump(mode="json") for job in jobs])
    else:
        _print_jobs(jobs)


@app.command()
def show(
    job_id: _Id,
    follow: Annotated[bool, typer.Option("--follow", help="Go on until the job ends.")] = False,
    json: Json = False,
) -> None:
    """Show a job and its log."""
    api = _api()
    job = api.job(job_id)
    if json:
        job = api.wait(job_id) if follow else job
    else:
        for event in itertools.islice(api.events(job_id), None if follow else job.revision):
            print(plain(f"{event.at.astimezone():%F %T}  {event.state:<9}  {event.message}"), flush=True)
        print()
        job = api.job(job_id)
    _print_job(job, json)


@app.command()
def cancel(job_id: _Id, json: Json = False) -> None:
    """Stop a job."""
    _print_job(_api().cancel(job_id), json)


@app.command()
def publish(
    job_id: _Id,
    undo: Annotated[bool, typer.Option("--undo", help="Make it private again.")] = False,
    json: Json = False,
) -> None:
    """Let every team read an evaluation's kernel, or all of a run's kernels."""
    from mkb.reports.text import count

    publication = _api().publish(job_id, published=not undo)
    if json:
        print_json(publication.model_dump(mode="json"))
    else:
        print(f"{'Withdrew' if undo else 'Published'} {count(publication.kernels, 'kernel')}.")


@app.command()
def download(
    job_id: _Id, out: Annotated[Path, typer.Option(help="A new or empty folder.")], json: Json = False
) -> None:
    """Save an evaluation's kernel, or a run's folder with its kernels, trajectories and report."""
    from mkb.cli.farm_run import copy_records
    from mkb.reports.html import render_html
    from mkb.reports.text import count
    from mkb.runs.folder import RunFolder
    from mkb.runs.metrics import report_on

    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise MkbError("bad_option", f"{out} is in use; give --out a new or empty folder")
    api = _api()
    if api.job(job_id).kind == "run":
        folder = RunFolder(out)
        with folder.start(api.manifest(job_id)):
            copy_records(api, job_id, folder)
        write_file(folder.report_path, render_html([report_on(folder)]))
    else:
        save_all({out / name: text.encode() for name, text in api.kernel(job_id).files.items()}, force=False)
    files = sorted(path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file())
    if json:
        print_json({"out": str(out), "files": files})
    else:
        print(plain(f"Saved {count(len(files), 'file')} in {out}"))


@app.command()
def quota(json: Json = False) -> None:
    """Show what your team has spent today and what it stores, beside its quotas. An admin sees every team."""
    teams = _api().teams()
    if json:
        print_json([team.model_dump(mode="json") for team in teams])
    else:
        print_table(("team", *USE_COLUMNS), ((team.name, *use_of(team)) for team in teams), right=range(1, 5))


def _api() -> "Api":
    from mkb.farm.client.api import Api

    return Api()


def _print_job(job: "Job", json: bool) -> None:
    if json:
        print_json(job.model_dump(mode="json"))
        return
    _print_jobs([job])
    if job.waiting:
        print(plain(f"\nIt is waiting, because {job.waiting}"))


def _print_jobs(jobs: list["JobSummary"]) -> None:
    from mkb.reports.text import speedup

    def outcome(job: "JobSummary") -> str:
        if job.error:
            return job.error.message
        return f"{job.status}, {speedup(job.speedup, estimated=job.estimated)}" if job.speedup else job.status or ""

    print_table(
        ("id", "created", "kind", "task", "state", "outcome"),
        (
            (job.id, f"{job.created.astimezone():%F %T}", job.kind, job.task_name or "", job.state, outcome(job))
            for job in jobs
        ),
    )
