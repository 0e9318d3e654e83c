"""A farm's API, as mkb's own commands and its Python client call it."""

import logging
import os
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import httpx
import tenacity
from pydantic import BaseModel, RootModel, ValidationError

from mkb.errors import Fault, MkbError
from mkb.farm.schema import (
    MAX_TASK_BYTES,
    MAX_WAIT_S,
    AnyRequest,
    BaselineRequest,
    EvaluationRequest,
    Event,
    ExaminationRequest,
    FarmOptions,
    Finishing,
    Job,
    JobPage,
    JobSummary,
    JudgedKernel,
    KernelPage,
    ModelRequest,
    Offer,
    Publication,
    Refusal,
    RunRequest,
    StoredFile,
    TaskInfo,
    TaskRequest,
    TeamInfo,
)
from mkb.kernels.kernel import Kernel
from mkb.runs.records import Manifest, TaskRecord
from mkb.tasks.task import Task

_Response = TypeVar("_Response", bound=BaseModel)
Page = TypeVar("Page", JobPage, KernelPage)

_OUTAGE_S = 120
_ANSWER_S = 600  # An upload may have to wait for several others to be checked.
_FIRST_WAIT_S = 4  # Short, so that the user soon hears why a job is waiting.
_ROUTES = {
    EvaluationRequest: "evaluations",
    ExaminationRequest: "examinations",
    BaselineRequest: "baselines",
    ModelRequest: "races",
    RunRequest: "runs",
}

_log = logging.getLogger(__name__)


class _FarmOutage(Fault):
    """A passing fault of the farm, which sending the same request again will cure."""


_ERRORS = {
    **dict.fromkeys(("database_unavailable", "rate_limited", "busy"), _FarmOutage),
    **dict.fromkeys(("queue_full", "nobody_offers", "internal_error", "process_died", "disk_full"), Fault),
}


class Api:
    """An HTTP client for a farm. Requests are repeated through an outage, and never take effect twice."""

    def __init__(self, server: str | None = None, token: str | None = None) -> None:
        self.server = (server or os.environ.get("MKB_SERVER", "")).strip().rstrip("/")
        token = (token or os.environ.get("MKB_TOKEN", "")).strip()
        try:
            url = httpx.URL(self.server)
        except httpx.InvalidURL:
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise MkbError("no_server", "set MKB_SERVER to a farm's address, such as http://127.0.0.1:8000")
        if not re.fullmatch("[!-~]+", token):
            raise MkbError("no_token", "set MKB_TOKEN to your team's token, which `mkb admin token TEAM` makes")
        self._http = httpx.Client(
            base_url=f"{self.server}/v1",
            headers={"Authorization": f"Bearer {token}"},
            timeout=httpx.Timeout(_ANSWER_S, connect=10),
            trust_env=url.host not in ("127.0.0.1", "localhost", "::1"),  # A proxy cannot reach our loopback.
        )
        self._has_answered = False

    def close(self) -> None:
        self._http.close()

    def offer(self, options: FarmOptions) -> Offer:
        return self._call(Offer, "GET", "offer", params=options.model_dump(exclude_none=True))

    def teams(self) -> list[TeamInfo]:
        return self._call(RootModel[list[TeamInfo]], "GET", "teams").root

    def upload(self, task: Task) -> str:
        body = task.model_dump_json().encode()
        if len(body) > MAX_TASK_BYTES:
            raise MkbError(
                "too_large",
                f"{task.id} takes {len(body) >> 20} MiB to send, and a farm takes {MAX_TASK_BYTES >> 20}; "
                "use smaller constants, or evaluate it locally",
            )
        return self._call(TaskInfo, "POST", "tasks", content=body, headers={"Content-Type": "application/json"}).id

    def upload_file(self, content: bytes) -> str:
        if len(content) > MAX_TASK_BYTES:
            raise MkbError(
                "too_large",
                f"the model or its sample has {len(content) >> 20} MiB, and a farm takes {MAX_TASK_BYTES >> 20}; "
                "unset MKB_SERVER to optimize it locally",
            )
        return self._call(StoredFile, "POST", "race-files", content=content).id

    def submit(self, request: AnyRequest) -> JobSummary:
        body, headers = request.model_dump(mode="json"), {"Idempotency-Key": uuid.uuid4().hex}
        return self._call(JobSummary, "POST", _ROUTES[type(request)], json=body, headers=headers)

    def job(self, job_id: str, wait: float = 0) -> Job:
        return self._call(Job, "GET", f"jobs/{_checked(job_id)}", params={"wait": wait})

    def wait(self, job_id: str) -> Job:
        said, seconds = None, _FIRST_WAIT_S
        while not (job := self.job(job_id, wait=seconds)).ended:
            if job.waiting and job.waiting != said:
                _log.warning("job %s is waiting, because %s", job_id, job.waiting)
            said, seconds = job.waiting, MAX_WAIT_S
        return job

    def carry_out(self, request: TaskRequest | ModelRequest) -> Job:
        job_id = self.submit(request).id
        with self.cancelling_on_exit(job_id):
            return self.wait(job_id)

    @contextmanager
    def cancelling_on_exit(self, job_id: str) -> Iterator[None]:
        """Makes Ctrl-C stop a job on the farm, as it would a local one."""
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            with suppress(httpx.HTTPError):
                self._http.post(f"jobs/{job_id}/cancel", timeout=3)
            raise

    def jobs(self, *, run: str | None = None, **filters: str | int | None) -> Iterator[JobSummary]:
        filters["run"] = run and _checked(run)
        return (job for page in self._pages(JobPage, "jobs", filters) for job in page.jobs)

    def kernels(self, **filters: str | int | None) -> Iterator[JudgedKernel]:
        return (kernel for page in self._pages(KernelPage, "kernels", filters) for kernel in page.kernels)

    def publish(self, job_id: str, *, published: bool) -> Publication:
        return self._call(Publication, "PUT" if published else "DELETE", f"jobs/{_checked(job_id)}/publication")

    def cancel(self, job_id: str) -> Job:
        return self._call(Job, "POST", f"jobs/{_checked(job_id)}/cancel")

    def finish(self, run_id: str, no_kernel: Sequence[str]) -> Job:
        body = Finishing(no_kernel=tuple(no_kernel)).model_dump(mode="json")
        return self._call(Job, "POST", f"runs/{run_id}/finish", json=body)

    def kernel(self, job_id: str) -> Kernel:
        return self._call(Kernel, "GET", f"jobs/{_checked(job_id)}/kernel")

    def manifest(self, run_id: str) -> Manifest:
        return self._call(Manifest, "GET", f"runs/{run_id}/manifest")

    def record(self, run_id: str, task: str) -> TaskRecord:
        return self._call(TaskRecord, "GET", f"runs/{run_id}/tasks/{task}")

    def events(self, job_id: str) -> Iterator[Event]:
        """Yields the job's events from first to last, each once, however often the stream breaks."""
        last = 0
        while True:
            path, headers = f"jobs/{_checked(job_id)}/events", {"Last-Event-ID": str(last)}
            response = self._send("GET", path, headers=headers, stream=True)
            try:
                for line in filter(lambda line: line.startswith("data:"), _lines(response)):
                    event = Event.model_validate_json(line.removeprefix("data:"))
                    last = event.number
                    yield event
            finally:
                response.close()
            if (job := self.job(job_id)).ended and job.revision == last:
                return

    def _pages(self, kind: type[Page], path: str, filters: dict[str, str | int | None]) -> Iterator[Page]:
        params = {name: value for name, value in filters.items() if value is not None}
        while True:
            yield (page := self._call(kind, "GET", path, params=params))
            if not page.next:
                return
            params["before"] = page.next

    def _call(self, kind: type[_Response], method: str, path: str, **options: Any) -> _Response:
        try:
            return kind.model_validate_json(self._send(method, path, **options).content)
        except ValidationError:
            raise self._not_a_farm() from None

    def _send(self, method: str, path: str, **options: Any) -> httpx.Response:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_FarmOutage),
            # An address that has never answered is more likely wrong than restarting.
            stop=lambda state: (state.seconds_since_start or 0) > (_OUTAGE_S if self._has_answered else 1),
            wait=tenacity.wait_exponential(0.1, max=3),
            reraise=True,
        )
        return retrying(self._send_once, method, path, **options)

    def _send_once(self, method: str, path: str, *, stream: bool = False, **options: Any) -> httpx.Response:
        try:
            response = self._http.send(self._http.build_request(method, path, **options), stream=stream)
            self._has_answered = True
            if response.is_success:
                return response
            body = response.read()
        except httpx.TransportError as error:
            raise _FarmOutage("no_answer", f"{self.server} does not answer ({error}); check MKB_SERVER") from None
        try:
            problem = Refusal.model_validate_json(body).error
        except ValidationError:
            if response.status_code in (502, 503, 504):  # From a proxy, while the API restarts behind it.
                raise _FarmOutage(
                    "no_answer", f"{self.server} answers {response.status_code}; try again later"
                ) from None
            raise self._not_a_farm() from None
        raise _ERRORS.get(problem.code, MkbError)(problem.code, problem.message)

    def _not_a_farm(self) -> MkbError:
        return MkbError("no_server", f"{self.server} does not answer as a farm of this release does; check MKB_SERVER")


def _checked(job_id: str) -> str:
    if not re.fullmatch("[0-9a-f]{32}", job_id):
        raise MkbError("unknown_job", f"{job_id!r} is not a job's id, which has 32 hex digits; `mkb jobs` lists them")
    return job_id


def _lines(response: httpx.Response) -> Iterator[str]:
    """Yields whole lines, until the stream ends or breaks.

    httpx's own `iter_lines` would also split at separators that JSON leaves unescaped.
    """
    rest = b""
    with suppress(httpx.TransportError):
        for chunk in response.iter_bytes():
            *lines, rest = (rest + chunk).split(b"\n")
            yield from (line.decode() for line in lines)
