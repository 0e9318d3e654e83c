"""One lab at work, with a phone host, a model, and a few jobs behind it.

Its tests send no task of the catalog, whose records the farm would measure again behind the next test's back.
"""

import json
import os
import re
import shlex
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass

import httpx
import pytest
import redis

from mkb import Client
from tests.android.phone import AdbServer, StandInPhone
from tests.deploy.lab import Lab, check_out, set_up
from tests.scripted_model import ScriptedModel, fenced
from tests.support import MKB, relu_kernel, relu_source, relu_task, wait_until

MODEL = "openai/gpt-4o"  # A name whose price litellm knows. The scripted server answers for it.


@dataclass
class Site:
    lab: Lab
    url: str
    token: str
    client: Client
    phone: StandInPhone
    phone_host: dict  # Its variables.
    secret: str = "the_teams_own_idea"  # In every kernel that was sent.

    def kernel(self, *body):
        return relu_kernel(*body, top=f"// {self.secret}")

    def job(self, kernel, **options):
        job_id = self.client.submit(relu_task(), kernel, **options)
        return wait_until(lambda: (job := self.client.job(job_id)).ended and job, seconds=300)

    def metric(self, expression, **times):
        url = self.lab.moved(f"http://127.0.0.1:9090/api/v1/query{'_range' if times else ''}")
        answer = httpx.get(url, params={"query": expression, **times}, trust_env=False).json()
        assert answer["status"] == "success", (expression, answer)
        return answer["data"]["result"]


@pytest.fixture(scope="module")
def site(tmp_path_factory, home, native_kits):
    checkout = check_out(tmp_path_factory.mktemp("checkout"))
    assert set_up(checkout, "--phones", "127.0.0.1").returncode == 0
    with ExitStack() as stack:
        model = stack.enter_context(ScriptedModel(fenced(relu_source(top=f"// {Site.secret}"))))
        models = f"MKB_MODELS={MODEL}\nOPENAI_API_BASE={model.url}\nOPENAI_API_KEY=key\n"
        (checkout / "deploy/secrets/models.env").write_text(models)
        lab = stack.enter_context(Lab(checkout, builder=home))  # To save compiling our own C++ again.
        lab.kits["ANDROID_NDK_HOME"] = str(native_kits)
        lab.up("migrate", "redis")
        token = lab.execute("migrate", "mkb admin token default --name first --admin").stdout.decode().strip()

        phones = tmp_path_factory.mktemp("phones")
        adb = AdbServer(phones, stack.enter_context(pytest.MonkeyPatch.context()))
        stack.callback(adb.stop)
        stack.callback((phone := StandInPhone(phones / "phone", adb).plug_in()).switch_off)
        variables = _start_phone_host(lab, checkout, phones)
        stack.callback(lab.stop, "phone host")
        lab.up("prometheus", "api", "agent", "device")
        wait_until(lambda: _listeners(lab) == 2)
        lab.up("builder")  # Last, since it orders the phone's check, and the phone host must hear of that.

        url = lab.moved("http://127.0.0.1:8000")
        site = Site(lab, url, token, Client(url, token), phone, variables)
        wait_until(lambda: site.metric(f'mkb_model_usd_total{{model="{MODEL}"}}'))  # Its zero.
        run = site.client.wait(site.client.start_run("oneshot", [relu_task()], model=MODEL))
        assert run.result.fcr == 1, run
        wait_until(lambda: _is_idle(site), seconds=300)
        yield site


def _start_phone_host(lab, checkout, folder):
    """As its systemd unit would, with the two files that the set-up made for it."""
    kit = checkout / "deploy/secrets/phone-host"
    lines = lab.moved((kit / "farm.env").read_text()).replace("/etc/mkb", str(kit)).splitlines()
    variables = dict(line.split("=", 1) for line in lines)
    unit = (checkout / "deploy/phone-host/mkb-device.service").read_text()
    command = shlex.split(re.search("^ExecStart=/opt/mkb/bin/mkb (.*)", unit, re.MULTILINE)[1])
    # With so long a lease it never looks for work by itself, so a job that it does shows that Redis reached it.
    environment = os.environ | variables | {"MKB_HOME": str(folder / "home"), "MKB_LEASE_SECONDS": "3600"}
    with (lab.folder / "phone host.log").open("w") as log:
        lab.processes["phone host"] = subprocess.Popen([MKB, *command], env=environment, stderr=log)
    return variables


def _listeners(lab):
    """How many device workers a message through Redis reaches. Celery drops one that is empty."""
    url = lab.moved(lab.config["services"]["api"]["environment"]["MKB_BROKER_URL"], "api")
    with redis.Redis.from_url(url) as owner:
        return owner.publish("/0.mkb.device/device", "")


def _is_idle(site):
    states = site.metric('mkb_device_state{state="idle"} == 1')
    return site.phone.target in json.dumps(states)
