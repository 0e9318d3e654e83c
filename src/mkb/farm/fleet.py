"""The workers and devices that have joined, and which jobs they can take."""

from functools import cached_property
from typing import get_args

from sqlalchemy import select

from mkb.errors import Fault, MkbError, did_you_mean
from mkb.farm.database import Transaction
from mkb.farm.schema import DeviceInfo, DeviceState, Offer, Role, WorkerInfo
from mkb.farm.tables import DeviceRow, JobRow, TeamRow, WorkerRow
from mkb.farm.teams import CHECKER
from mkb.kernel import Form
from mkb.pipeline import conditions_of
from mkb.targets.device import Device, Isa

_NO_TREE = "the mnn form needs MNN's source tree; run `mkb toolchain mnn-tree` on a builder, and start it again"


def needs_of(form: Form) -> str:
    """An evaluation's `models`. A builder serves forms as an agent worker serves models, and all serve the portable."""
    return "" if form == "portable" else form


def forms_of(worker: WorkerRow) -> tuple[Form, ...]:
    return tuple(form for form in get_args(Form) if worker.role == "builder" and _serves(worker, needs_of(form)))


def aliases(device: DeviceRow) -> set[str]:
    """The targets that a device answers to."""
    return {device.name, device.model, device.target, device.target.partition(":")[0]}


def open_to(device: DeviceRow, team: TeamRow) -> bool:
    return device.pool is None or device.pool in team.pools or team.name == CHECKER


class Fleet:
    """The farm as one team sees it or, with no team, all of it."""

    def __init__(self, tx: Transaction, team: TeamRow | None) -> None:
        self._tx, self._team = tx, team

    def online_devices(self, target: str | None = None) -> list[DeviceRow]:
        """Of those that answer to a target, ones that are being checked count only where there is no other."""
        serving = [row for row in self._devices if self._online(row) and not row.withdrawn]
        if target is None:
            return serving
        answering = [row for row in serving if target in aliases(row)]
        return [row for row in answering if row.trusted] or answering

    def online_workers(self, role: Role) -> list[WorkerRow]:
        return [row for row in self._workers if self._online(row) and row.role == role]

    def targets(self, platform: str | None = None) -> set[str]:
        """Those that an online device answers to, and that can be built for: by any builder, or for `platform`."""
        platforms = {platform} if platform else {key for row in self.online_workers("builder") for key in row.compilers}
        return {alias for device in self.online_devices() if device.platform in platforms for alias in aliases(device)}

    def check_target(self, target: str) -> None:
        """Refuses a target that has never joined. One that is offline may come back, so its jobs wait."""
        if target != "host" and not any(target in aliases(device) for device in self._devices):
            raise MkbError("unknown_target", self._nobody_offers(target))

    def check_models(self, models: list[str]) -> None:
        agents = self.online_workers("agent") or [row for row in self._workers if row.role == "agent"]
        if not any(set(models) <= set(agent.models) for agent in agents):
            allowed = sorted({model for agent in agents for model in agent.models})
            raise MkbError(
                "unknown_model",
                f"this farm does not serve {' with '.join(models)}; it has {', '.join(allowed) or 'no models'}. "
                "Ask its operator to add to MKB_MODELS, or keep the solver on your machine by giving --api-base",
            )

    def check_form(self, form: Form) -> None:
        """Refuses a form that none of the farm's builders has. If it has no builders yet, its jobs wait."""
        builders = [row for row in self._workers if row.role == "builder"] if needs_of(form) else []
        if builders and not any(form in forms_of(row) for row in builders):
            raise MkbError("unknown_form", f"no builder of this farm can take this job: {_NO_TREE}")

    def offer(self, target: str, threads: int, form: Form, isa: Isa) -> Offer:
        self.check_target(target)
        self.check_form(form)
        for row in self.online_devices(target):
            for builder in self._builders(row, None, needs_of(form)):
                device = Device.model_validate_json(row.description).under(isa)
                return Offer(
                    # Devices of one model may share the work, but two models' results must not mix.
                    target=target if target == row.name or target.startswith("android:") else row.model,
                    device=device,
                    conditions=conditions_of(device, threads, builder.compilers[row.platform], form),
                )
        raise Fault("nobody_offers", str(self._cannot_build(target, None, needs_of(form))))

    def obstacle(self, job: JobRow) -> str | None:
        """Why no worker can take a queued job."""
        if job.stage == "device":
            return self._cannot_run(job)
        if job.stage == "agent" and not any(_serves(row, job.models) for row in self.online_workers("agent")):
            serving = f" that serves {' and '.join(job.models.splitlines())}" if job.models else ""
            return f"no agent worker{serving} is online; start one with `mkb worker agent`"
        return self._cannot_build(job.target, job.compiler, job.models if job.stage == "builder" else "")

    def describe_devices(self) -> list[DeviceInfo]:
        busy = set(self._tx.scalars(select(JobRow.device).where(JobRow.state == "running")))
        return [
            DeviceInfo(
                name=row.name,
                target=row.target,
                pool=row.pool,
                state=self._state(row, row.name in busy),
                problem=row.problem,
                device=Device.model_validate_json(row.description),
            )
            for row in self._devices
        ]

    def describe_workers(self) -> list[WorkerInfo]:
        return [
            WorkerInfo(
                id=row.id,
                role=row.role,
                online=self._online(row),
                compilers=row.compilers,
                forms=forms_of(row),
                models=tuple(row.models) if row.role == "agent" else (),
            )
            for row in self._workers
        ]

    def _cannot_run(self, job: JobRow) -> str | None:
        devices = self.online_devices(job.target)
        if not devices:
            return self._nobody_offers(job.target)
        if devices[0].trusted or self._tx.get_one(TeamRow, job.team_id).name == CHECKER:
            return None
        problem = devices[0].problem or "`mkb devices` on its host shows whether it is hot, busy or flat"
        return f"{devices[0].name} has not yet passed its check; {problem}"

    def _cannot_build(self, target: str, compiler: str | None, needs: str) -> str | None:
        devices = self.online_devices(target)
        if not devices:
            return self._nobody_offers(target)
        if any(self._builders(device, compiler, needs) for device in devices):
            return None
        having = f" with {compiler}" if compiler else ""
        if any(self._builders(device, compiler, "") for device in devices):
            return f"no builder for {devices[0].platform}{having} that is online can take this job: {_NO_TREE}"
        return f"no builder for {devices[0].platform}{having} is online; start one with `mkb worker builder`"

    def _builders(self, device: DeviceRow, compiler: str | None, needs: str) -> list[WorkerRow]:
        able = (row for row in self.online_workers("builder") if device.platform in row.compilers)
        return [row for row in able if compiler in (None, row.compilers[device.platform]) and _serves(row, needs)]

    def _state(self, device: DeviceRow, busy: bool) -> DeviceState:
        if device.withdrawn and not busy:  # So `drained` means that it can be unplugged.
            return "quarantined" if device.quarantined else "drained"
        if not self._online(device):
            return "offline"
        return "checking" if not device.trusted else "busy" if busy else "idle"

    def _nobody_offers(self, target: str) -> str:
        for row in self._devices:
            if row.withdrawn and target in aliases(row):
                return f"{row.name} is {self._state(row, False)}; an admin can end that with `mkb admin resume`"
        offered = sorted({alias for device in self.online_devices() for alias in aliases(device)})
        others = f", or ask for one of: {'; '.join(offered)}" if offered else ""
        hint = did_you_mean(target, offered) or f"; start one with `mkb worker device`{others}"
        return f"no device worker offers '{target}'{hint}"

    def _online(self, row: DeviceRow | WorkerRow) -> bool:
        return row.online_until > self._tx.now

    @cached_property
    def _devices(self) -> list[DeviceRow]:
        rows = self._tx.scalars(select(DeviceRow).order_by(DeviceRow.name))
        return [row for row in rows if not self._team or open_to(row, self._team)]

    @cached_property
    def _workers(self) -> list[WorkerRow]:
        return list(self._tx.scalars(select(WorkerRow).order_by(WorkerRow.id)))


def _serves(worker: WorkerRow, needs: str) -> bool:
    return set(needs.splitlines()) <= set(worker.models)
