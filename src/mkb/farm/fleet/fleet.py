"""The workers and devices that have joined, and which jobs they can take."""

from collections.abc import Sequence
from functools import cached_property

from sqlalchemy import select

from mkb.compiler.device import Device
from mkb.engines.registry import form_host_of
from mkb.errors import Fault, MkbError, did_you_mean
from mkb.farm.accounts.teams import CHECKER
from mkb.farm.schema import DeviceInfo, DeviceState, Offer, WorkerInfo, WorkerRole
from mkb.farm.storage import documents
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import DeviceRow, JobRow, TeamRow, WorkerRow
from mkb.kernels.kernel import Form
from mkb.pipeline.conditions import as_kernels_see, check_suits, conditions_of
from mkb.pipeline.options import Measuring

# Estimates need the engine's Arm build, which plain qemu can do without, so not every builder for qemu will do.
SIMULATOR = "sim"

_FOR_SIMULATOR = "where g++-aarch64-linux-gnu and `mkb toolchain mnn-arm64` are installed"
_NO_TREE = "the mnn form needs MNN's source tree; run `mkb toolchain mnn-tree` on a builder, and start it again"


def platform_of(device: Device) -> str:
    """Returns the name under which the builders that can build for a device list their compiler."""
    return SIMULATOR if device.timing == "estimated" else device.platform


def suited(devices: Sequence[DeviceRow], options: Measuring) -> list[DeviceRow]:
    """Returns the devices that can measure under the options. Raises the first one's reason if none can."""
    found, reasons = [], []
    for row in devices:
        try:
            check_suits(documents.load(Device, row.description), options)
            found.append(row)
        except MkbError as reason:
            reasons.append(reason)
    if reasons and not found:
        raise reasons[0]
    return found


def aliases(device: DeviceRow) -> set[str]:
    """Returns the targets that a device answers to."""
    return {device.name, device.model, device.target, device.target.partition(":")[0]}


def open_to(device: DeviceRow, team: TeamRow) -> bool:
    return device.pool is None or device.pool in team.pools or team.name == CHECKER


class Fleet:
    """The farm's workers and devices as one team sees them or, with no team, all of them."""

    def __init__(self, tx: Transaction, team: TeamRow | None) -> None:
        self._tx, self._team = tx, team

    def online_devices(self, target: str | None = None) -> list[DeviceRow]:
        """Returns the online devices that are not withdrawn and, given a target, that answer to it.

        For a target, a device that is being checked counts only if no trusted device answers.
        """
        serving = [row for row in self._devices if self._online(row) and not row.withdrawn]
        if target is None:
            return serving
        answering = [row for row in serving if target in aliases(row)]
        return [row for row in answering if row.trusted] or answering

    def online_workers(self, role: WorkerRole) -> list[WorkerRow]:
        return [row for row in self._workers if self._online(row) and row.role == role]

    def targets(self, platform: str | None = None) -> set[str]:
        """Returns the targets of the online devices that an online builder can build for, or that are of `platform`."""
        platforms = {platform} if platform else {key for row in self.online_workers("builder") for key in row.compilers}
        return {alias for device in self.online_devices() if device.platform in platforms for alias in aliases(device)}

    def check_target(self, options: Measuring) -> None:
        """Refuses a target that has never joined, or does not suit the options. An offline target's jobs wait."""
        answering = [device for device in self._devices if options.target in aliases(device)]
        if not suited(answering, options) and options.target != "host":
            raise MkbError("unknown_target", self._nobody_offers(options.target))

    def check_models(self, models: list[str]) -> None:
        agents = self.online_workers("agent") or [row for row in self._workers if row.role == "agent"]
        if not any(set(models) <= set(agent.models) for agent in agents):
            allowed = sorted({model for agent in agents for model in agent.models})
            raise MkbError(
                "unknown_model",
                f"this farm does not serve {' with '.join(models)}; it has {', '.join(allowed) or 'no models'}. "
                "Ask its operator to add to MKB_MODELS, or keep the solver on your machine by giving --api-base",
            )

    def check_form(self, form: Form, engine: str) -> None:
        """Refuses a form that none of the farm's builders has. If the farm has no builders yet, jobs wait."""
        if form == "portable":
            return
        form_host_of(engine)
        builders = [row for row in self._workers if row.role == "builder"]
        if builders and not any(form in row.forms for row in builders):
            raise MkbError("unknown_form", f"no builder of this farm can take this job: {_NO_TREE}")

    def offer(self, options: Measuring) -> Offer:
        target, form = options.target, options.form or "portable"
        self.check_target(options)
        self.check_form(form, options.engine)
        for row in suited(self.online_devices(target), options):
            for builder in self._builders(row, None, form):
                device = as_kernels_see(documents.load(Device, row.description), options)
                return Offer(
                    # Devices of one model may share the work, but two models' results must not mix.
                    target=target if target == row.name or target.startswith("android:") else row.model,
                    device=device,
                    conditions=conditions_of(device, options, builder.compilers[row.platform]),
                )
        raise Fault("nobody_offers", str(self._cannot_build(target, None, form)))

    def obstacle(self, job: JobRow) -> str | None:
        """Returns the reason that no worker can take a queued job, or None if a worker can."""
        if job.stage == "device":
            return self._cannot_run(job)
        if job.stage == "agent" and not any(_serves(row, job.models) for row in self.online_workers("agent")):
            serving = f" that serves {' and '.join(job.models.splitlines())}" if job.models else ""
            return f"no agent worker{serving} is online; start one with `mkb worker agent`"
        return self._cannot_build(job.target, job.compiler, job.form if job.stage == "builder" else "portable")

    def describe_devices(self) -> list[DeviceInfo]:
        busy = set(self._tx.scalars(select(JobRow.device).where(JobRow.state == "running")))
        return [
            DeviceInfo(
                name=row.name,
                target=row.target,
                pool=row.pool,
                state=self._state(row, row.name in busy),
                problem=row.problem,
                device=documents.load(Device, row.description),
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
                forms=tuple(row.forms),
                models=tuple(row.models),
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

    def _cannot_build(self, target: str, compiler: str | None, form: Form) -> str | None:
        devices = self.online_devices(target)
        if not devices:
            return self._nobody_offers(target)
        if any(self._builders(device, compiler, form) for device in devices):
            return None
        having = f" with {compiler}" if compiler else ""
        if any(self._builders(device, compiler, "portable") for device in devices):
            return f"no builder for {devices[0].platform}{having} that is online can take this job: {_NO_TREE}"
        where = f", {_FOR_SIMULATOR}" if devices[0].platform == SIMULATOR else ""
        return f"no builder for {devices[0].platform}{having} is online; start one with `mkb worker builder`{where}"

    def _builders(self, device: DeviceRow, compiler: str | None, form: Form) -> list[WorkerRow]:
        able = (row for row in self.online_workers("builder") if device.platform in row.compilers)
        return [row for row in able if compiler in (None, row.compilers[device.platform]) and form in row.forms]

    def _state(self, device: DeviceRow, busy: bool) -> DeviceState:
        if device.withdrawn and not busy:  # So `drained` means that the device can be unplugged.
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
