"""The deployment's files, read by the programs that will read them."""

import json
import os
import re
import shutil
import stat
import subprocess

import pytest
import yaml

from tests.deploy.lab import HERE, check_out, compose_config, dockerfile_of, set_up
from tests.support import MKB, ROOT, program


@pytest.fixture
def checkout(tmp_path):
    return check_out(tmp_path)


def services_of(checkout, *flags):
    assert set_up(checkout, *flags).returncode == 0
    config = compose_config(checkout)
    assert (config.returncode, config.stderr) == (0, "")
    return json.loads(config.stdout)["services"]


def published(services):
    return {(name, port["host_ip"], port["target"]) for name in services for port in services[name].get("ports", ())}


def passwords(checkout):
    return dict(re.findall(r"^(\w+_PASSWORD)=(.*)$", (checkout / ".env").read_text(), re.MULTILINE))


def test_there_are_no_default_passwords(checkout):
    refused = compose_config(checkout)
    assert refused.returncode != 0
    assert "run deploy/up" in refused.stderr
    for path in checkout.glob("docker-compose*.yml"):
        assert set(re.findall(r"\$\{\w+_PASSWORD(..)", path.read_text())) <= {":?"}


def test_the_set_up_makes_private_secrets_and_keeps_them_when_it_is_repeated(checkout):
    (checkout / ".env").write_text("MKB_API_PORT=8123")
    set_up(checkout, "--phones", "farm.example")
    made, certificate = passwords(checkout), checkout / "deploy/secrets/phone-host/farm.crt"
    assert len({value for value in made.values() if len(value) == 48}) == len(made) == 7
    for path in (checkout / ".env", checkout / "deploy/secrets"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0

    before = certificate.read_text()
    assert ("postgres", "0.0.0.0", 5432) in published(services_of(checkout))
    assert (passwords(checkout), certificate.read_text()) == (made, before)
    assert "MKB_API_PORT=8123\n" in (checkout / ".env").read_text()

    set_up(checkout, "--phones", "192.0.2.7")
    assert passwords(checkout) == made
    assert certificate.read_text() != before


@pytest.mark.parametrize("flags", [["--phones"], ["--phones", "a b"], ["--phones", "999.1"], ["--phone"]])
def test_the_set_up_names_what_is_wrong_with_its_options(checkout, flags):
    refused = set_up(checkout, *flags)
    assert refused.returncode == 2
    assert flags[-1] in refused.stderr
    assert not list(checkout.glob("deploy/secrets/phone-host/*"))


def test_only_the_api_and_grafana_are_published_until_phone_hosts_are_let_in(checkout):
    always = {("api", "127.0.0.1", 8000), ("grafana", "127.0.0.1", 3000)}
    assert published(services_of(checkout)) == always
    opened = published(services_of(checkout, "--phones", "192.0.2.7")) - always
    assert opened == {("postgres", "192.0.2.7", 5432), ("redis", "192.0.2.7", 6380)}


def test_every_service_is_pinned_watched_and_unprivileged(checkout):
    (checkout / ".env").write_text("COMPOSE_PROFILES=sim\n")
    assert "simulator" in services_of(checkout)
    for name, service in services_of(checkout, "--phones", "192.0.2.7").items():
        dockerfile = dockerfile_of(service)
        assert re.search(r":v?\d+\.\d+", service.get("image") or re.findall("^FROM (.*)", dockerfile, re.MULTILINE)[0])
        assert (service.get("user") or re.findall("^USER (.*)", dockerfile, re.MULTILINE)[-1]) not in ("root", "0")
        assert (service["cap_drop"], service["read_only"]) == (["ALL"], True)
        assert service["security_opt"] == ["no-new-privileges:true"]
        assert not service.keys() & {"privileged", "cap_add", "devices", "pid"}
        assert int(service["mem_limit"]) > 0
        assert "healthcheck" in service or name == "migrate"


@pytest.fixture
def cores(tmp_path, monkeypatch):
    """Returns a function that makes `lscpu` describe a machine of so many cores, with two CPUs on each."""

    def describe(count):
        lines = "".join(f"{cpu},{cpu % count},0\n" for cpu in range(2 * count))
        (tmp_path / "lscpu").write_text(f"#!/bin/sh\necho '# CPU,Core,Socket\n{lines}'")
        (tmp_path / "lscpu").chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return describe


@pytest.mark.parametrize(
    ("count", "chosen", "timed", "others"),
    [
        (4, "", "2,3,6,7", "0,1,4,5"),
        (10, "", "6,7,8,9,16,17,18,19", "0,1,2,3,4,5,10,11,12,13,14,15"),
        (4, "MKB_DEVICE_CPUS=0-1", "0-1", "2,3,6,7"),
        (1, "", "0,1", "0,1"),
    ],
)
def test_no_other_service_runs_on_a_core_that_is_timed(checkout, cores, count, chosen, timed, others):
    cores(count)
    (checkout / ".env").write_text(f"COMPOSE_PROFILES=sim\n{chosen}\n")
    assert ("builds disturb timings" in set_up(checkout).stderr) == (count == 1)
    sets = {name: service["cpuset"] for name, service in services_of(checkout).items()}
    assert (sets.pop("device"), set(sets.values())) == (timed, {others})


@pytest.mark.parametrize(
    ("chosen", "says"),
    [
        ("MKB_DEVICE_CPUS=3\nMKB_BUILDER_CPUS=4-7", "shares a physical core with CPU 3"),
        ("MKB_DEVICE_CPUS=0-3", "leaves no physical core"),
        ("MKB_DEVICE_CPUS=8", "CPU 8, which this machine lacks"),
        ("MKB_BUILDER_CPUS=all", "write CPUs as in"),
    ],
)
def test_the_set_up_refuses_cores_that_would_disturb_timings(checkout, cores, chosen, says):
    cores(4)
    (checkout / ".env").write_text(f"{chosen}\n")
    refused = set_up(checkout)
    assert refused.returncode == 2
    assert says in refused.stderr


def test_the_device_image_has_the_runtime_of_the_builders_sanitizer():
    dockerfile = dockerfile_of({"build": {"target": "device"}})
    assert re.search(r"^FROM .*-bookworm .* libasan8 ", dockerfile, re.DOTALL)  # The runtime of bookworm's g++ 12.


def test_a_service_is_given_only_the_secrets_that_it_needs(checkout):
    set_up(checkout)
    (checkout / "deploy/secrets/models.env").write_text("OPENAI_API_KEY=the-key")
    services, known = services_of(checkout), passwords(checkout) | {"key": "the-key"}
    holders = {secret: {name for name in services if known[secret] in json.dumps(services[name])} for secret in known}
    assert holders["MKB_METRICS_PASSWORD"] == {"api"}
    assert {name for name in services if "metrics.token" in json.dumps(services[name])} == {"prometheus"}
    assert holders["key"] == {"agent"}
    assert holders["MKB_POSTGRES_PASSWORD"] == {"postgres"}
    assert {secret for secret in known if "device" in holders[secret]} == {
        "MKB_DEVICE_PASSWORD",
        "MKB_DEVICE_BROKER_PASSWORD",
    }


def test_the_images_are_sent_all_that_the_wheel_needs():
    everything, *rules = re.findall(r"^[^#].*", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    linked = {path.resolve().relative_to(ROOT).parts[0] for path in ROOT.glob("src/**/*") if path.is_symlink()}
    assert everything == "*"
    assert {f"!{name}" for name in linked} <= set(rules)


def test_each_alert_fires_for_its_fault_and_for_nothing_like_it():
    promtool, rules = program("promtool"), ROOT / "deploy/prometheus/alerts.yml"
    subprocess.run([promtool, "check", "config", "--syntax-only", rules.with_name("prometheus.yml")], check=True)
    subprocess.run([promtool, "test", "rules", HERE / "alerts.yml"], check=True)
    cases = [
        case for test in yaml.safe_load((HERE / "alerts.yml").read_text())["tests"] for case in test["alert_rule_test"]
    ]
    fired = {case["alertname"] for case in cases if "exp_alerts" in case}
    assert fired == set(re.findall(r"alert: (\w+)", rules.read_text()))


def test_systemd_finds_no_fault_with_the_phone_hosts_unit(tmp_path):
    unit = tmp_path / "mkb-device.service"
    shutil.copy(ROOT / "deploy/phone-host" / unit.name, unit)
    unit.write_text(unit.read_text().replace("/opt/mkb/bin/mkb", str(MKB)))
    verified = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True, text=True, check=False)
    assert verified.returncode == 0, verified.stderr
    assert unit.name not in verified.stderr  # It only warns of a setting that it does not know.
