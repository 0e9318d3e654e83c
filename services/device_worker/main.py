"""Runs and judges one job at a time on each target. A device worker never sees a kernel's source."""

from mkb.farm.worker.worker import Worker, WorkerThread
from mkb.services.device_worker.phones import PhoneWatcher
from mkb.services.device_worker.runner import DeviceRunner, consumer_for
from mkb.system.sandbox import Guard


def serve(worker: Worker, *, targets: list[str], pool: str | None, guards: Guard) -> None:
    phones = {target for target in targets if target.partition(":")[0] == "android"}
    runners = [DeviceRunner(target, guards) for target in dict.fromkeys(targets) if target not in phones]
    threads = [WorkerThread(consumer_for(runner.describe(worker.name, pool)), runner.do) for runner in runners]
    worker.serve(threads, beside=PhoneWatcher(worker, phones, pool, guards).watch if phones else None)
