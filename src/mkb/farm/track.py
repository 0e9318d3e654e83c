"""The farm's Track, for `mkb optimize`."""

from mkb.errors import MkbError
from mkb.farm.evaluator import FarmEvaluator, error_of
from mkb.farm.remote import Api
from mkb.farm.schema import Measuring, RaceFiles, RaceRequest
from mkb.frozen import digest
from mkb.optimize.race import Race, RaceResult


class FarmTrack:
    def __init__(self, *, target: str, isa: str, threads: int, timeout: float) -> None:
        self._api, self._timeout = Api(), timeout
        self._offer = self._api.offer(
            Measuring.of(target=target, form="portable", isa=isa, threads=threads, timeout=timeout)
        )
        self.evaluator = FarmEvaluator(self._api, self._offer, timeout)
        self._sent: set[str] = set()

    def run(self, race: Race, threads: int) -> RaceResult:
        try:
            return self._run(race, threads)
        except MkbError as error:
            if error.code != "pruned":
                raise
        self._sent.clear()
        return self._run(race, threads)

    def tree_problem(self) -> str | None:
        try:
            self._api.offer(Measuring(target=self._offer.target, form="mnn"))
        except MkbError as error:
            if error.code not in ("unknown_form", "nobody_offers"):
                raise
            return error.message
        return None

    def _run(self, race: Race, threads: int) -> RaceResult:
        rest = race.model_copy(update={"stock": b"", "tuned": b""}).model_dump_json().encode()
        files = RaceFiles(
            race=self._send(rest), stock=self._send(race.stock), tuned=self._send(race.tuned) if race.tuned else None
        )
        job = self._api.carry_out(
            RaceRequest.of(
                target=self._offer.target,
                isa=self._offer.conditions.isa,
                threads=threads,
                timeout=self._timeout,
                files=files,
            )
        )
        if not isinstance(job.result, RaceResult):
            raise error_of(job)
        return job.result

    def _send(self, content: bytes) -> str:
        name = digest(content)
        if name not in self._sent:
            self._sent.add(self._api.upload_file(content))
        return name
