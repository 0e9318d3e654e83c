"""The evaluator of a farm's clients, which can also time whole models."""

import copy
from typing import Self

from mkb.compiler.device import QEMU
from mkb.engines.registry import form_inside
from mkb.errors import MkbError
from mkb.farm.client.api import Api
from mkb.farm.client.evaluator import FarmEvaluator, error_of
from mkb.farm.schema import FarmOptions, ModelFiles, ModelRequest
from mkb.frozen import digest
from mkb.pipeline.models import ModelJob, ModelTiming


class RemoteEvaluator(FarmEvaluator):
    def __init__(self, api: Api, options: FarmOptions) -> None:
        super().__init__(api, api.offer(options), options)
        self._api = api
        self._sent: set[str] = set()

    def time_model(self, job: ModelJob) -> ModelTiming:
        try:
            return self._time_model(job)
        except MkbError as error:
            if error.code != "pruned":
                raise
        self._sent.clear()
        return self._time_model(job)

    def on_threads(self, threads: int) -> Self:
        other = copy.copy(self)
        other._options = self._options.changed(threads=threads)
        conditions = self.conditions.model_copy(update={"threads": threads, "cores": self.device.cores_for(threads)})
        other._offer = self._offer.model_copy(update={"conditions": conditions})
        return other

    def without_estimates(self) -> "RemoteEvaluator":
        if not self.conditions.estimated:
            return self
        try:
            return RemoteEvaluator(self._api, self._options.changed(target=QEMU))
        except MkbError as error:
            raise type(error)(
                error.code,
                f"a simulated core runs one thread, so {QEMU} checks the kernels on several, but {error.message}",
            ) from None

    def hosting_problem(self) -> str | None:
        try:
            self._api.offer(self._options.changed(form=form_inside(self._options.engine)))
        except MkbError as error:
            if error.code not in ("unknown_form", "nobody_offers"):
                raise
            return error.message
        return None

    def _time_model(self, job: ModelJob) -> ModelTiming:
        rest = job.model_copy(update={"stock": b"", "tuned": b"", "onnx": b""}).model_dump_json().encode()
        files = ModelFiles(
            race=self._send(rest), stock=self._send(job.stock), tuned=self._send(job.tuned) if job.tuned else None
        )
        ended = self._api.carry_out(ModelRequest.of(**self._options.measuring | {"form": None}, files=files))
        if not isinstance(ended.result, ModelTiming):
            raise error_of(ended)
        return ended.result

    def _send(self, content: bytes) -> str:
        name = digest(content)
        if name not in self._sent:
            self._sent.add(self._api.upload_file(content))
        return name
