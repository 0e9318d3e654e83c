"""The compose files' services as processes on loopback, since the tests can count on no Docker engine.

Each gets the command, variables, mounts and health check that Compose says it has, with paths and ports moved.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from mkb.compiler.runtime import NATIVE
from tests.farm.rig import free_port, postgres_programs
from tests.support import MKB, ROOT, program, wait_until

HERE = Path(__file__).parent
_POSTGRES_IMAGE = {
    "PGDATA": "/var/lib/postgresql/data",
    "PGHOST": "/var/run/postgresql",
    "INIT_SQL": "/docker-entrypoint-initdb.d/init.sql",
}


def check_out(folder):
    shutil.copytree(ROOT / "deploy", folder / "deploy", ignore=shutil.ignore_patterns("secrets"))
    for path in ROOT.glob("docker-compose*.yml"):
        shutil.copy(path, folder)
    return folder


def set_up(checkout, *flags):
    program("openssl")
    return subprocess.run([checkout / "deploy/up", "--no-start", *flags], capture_output=True, text=True, check=False)


def compose_config(checkout):
    for compose in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(compose[0]):
            version = subprocess.run([*compose, "version", "--short"], capture_output=True, text=True, check=False)
            if version.returncode == 0 and not version.stdout.startswith("1."):
                command = [*compose, "config", "--format", "json"]
                return subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=False)
    pytest.skip("needs Docker Compose 2")


def dockerfile_of(service):
    """The stage that the service is built from, after those that it builds on."""
    stages = re.split(r"^(?=FROM )", (ROOT / "Dockerfile").read_text(), flags=re.MULTILINE)[1:]
    by_name = {stage.split()[3]: stage for stage in stages}
    name, text = service.get("build", {}).get("target"), ""
    while name in by_name:
        name, text = by_name[name].split()[1], by_name[name] + text
    return text


class Lab:
    def __init__(self, checkout, **volumes):
        """`volumes` are folders to use in place of new ones."""
        self.config = json.loads(compose_config(checkout).stdout)
        self.ports = {str(port): str(free_port()) for port in (5432, 6379, 6380, 8000, 9090)}
        self.processes, self._volumes, self._paths, self._commands = {}, volumes, {}, {}
        self.kits = {}  # Variables that name what an image would have installed.
        self._programs = [MKB.parent, postgres_programs()]
        for name in ("redis-server", "prometheus", "curl", "wget"):
            program(name)

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="mkb-lab-"))  # Short enough for a socket, and open to `nobody`.
        self.folder.chmod(0o755)
        shutil.copy(HERE / "docker-entrypoint.sh", self.folder)
        build = [program("g++"), "-std=c++17", f"-I{NATIVE}", HERE / "container.cpp", "-o", self.folder / "container"]
        subprocess.run(build, check=True)
        return self

    def __exit__(self, *_):
        for process in self.processes.values():
            process.terminate()
        for process in self.processes.values():
            process.wait()
        for log in self.folder.glob("*.log"):
            print(f"{log.name}:\n{log.read_text()[-3000:]}")  # pytest shows it after a failure.
        shutil.rmtree(self.folder)

    def up(self, *names):
        """Starts them, after all that they depend on, and waits until they are healthy or have ended well."""
        for name in names:
            self.up(*self.config["services"][name].get("depends_on", ()))
            if name not in self.processes:
                self._start(name)
        for name in names:
            if "healthcheck" in self.config["services"][name]:
                wait_until(lambda name=name: self._is_healthy(name), seconds=300)
            else:
                assert self.processes[name].wait() == 0, self.log(name)

    def stop(self, *names):
        for name in names:
            self.processes[name].terminate()
        return [self.processes.pop(name).wait() for name in names]

    def execute(self, name, line, stdin=b""):
        """As `docker compose exec -T`."""
        prefix, options = self._commands[name]
        command = [*prefix, "sh", "-c", self.moved(line, name)]
        return subprocess.run(command, input=stdin, capture_output=True, check=False, **options)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def moved(self, text, name=None):
        """With the paths and addresses that stand in for a service's own. It can name only those on its networks."""
        services = self.config["services"]
        networks = {each: set(service.get("networks", ())) for each, service in services.items()}
        hosts = {f"{other}:": "127.0.0.1:" for other in services if name and networks[other] & networks[name]}
        places = self._paths.get(name, {}) | self.ports | {"0.0.0.0": "127.0.0.1", "15s": "1s"}
        pattern = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
        text = re.sub(r"\b[a-z]+:(?=\d{4}\b)", lambda found: hosts.get(found[0], found[0]), text)
        return re.sub(rf"(?<![\w.])(?:{pattern})\b", lambda found: str(places[found[0]]), text)

    def _start(self, name):
        service = self.config["services"][name]
        user = "nobody" if name == "postgres" and os.geteuid() == 0 else None  # It refuses to run as root.
        writable = self._mount(name, user)
        dockerfile = dockerfile_of(service)
        image = dict(re.findall(r"^ENV (\w+)=(/var/\S+)$", dockerfile, re.MULTILINE))
        image |= _POSTGRES_IMAGE if name == "postgres" else {"HOME": image.get("MKB_HOME", "/")}
        image |= {"TMPDIR": "/tmp", "PGPORT": "5432"} | ({} if " g++ " in dockerfile else {"CXX": "not-in-the-image"})
        variables = {key: self.moved(value, name) for key, value in (image | service.get("environment", {})).items()}
        variables["PATH"] = os.pathsep.join(map(str, [self.folder, *self._programs, *os.get_exec_path()]))
        variables |= {key: os.environ[key] for key in ("PYTHONPATH", "LD_LIBRARY_PATH") if key in os.environ}
        prefix = [self.folder / "container", "/dev", "/tmp", *writable, "--"]
        options = {"env": variables | self.kits, "cwd": "/", "user": user}
        self._commands[name] = prefix, options
        command = [name] * (name == "prometheus") + [self.moved(word, name) for word in service["command"]]
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen([*prefix, *command], stdout=log, stderr=log, **options)

    def _mount(self, name, user):
        """Gives the folders that the service may write in."""
        service, root = self.config["services"][name], self.folder / name
        shutil.rmtree(root, ignore_errors=True)
        paths = self._paths[name] = {target: root / target[1:] for target in service["tmpfs"]}
        writable = list(paths.values())
        copies = {each["target"]: self.config["secrets"][each["source"]]["file"] for each in service.get("secrets", ())}
        for mount in service["volumes"]:
            if mount["type"] == "bind":
                copies[mount["target"]] = mount["source"]
            else:
                paths[mount["target"]] = self._volumes.get(mount["source"], self.folder / "volumes" / mount["source"])
                writable += [paths[mount["target"]]] * (not mount.get("read_only"))
        paths |= {target: root / target[1:] for target in copies}
        for target, source in copies.items():
            for file in Path(source).iterdir() if Path(source).is_dir() else [Path(source)]:
                copy = paths[target] / file.relative_to(source)
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_text(file.read_text() if "secrets" in file.parts else self.moved(file.read_text(), name))
                shutil.copymode(file, copy)
        for folder in writable:
            folder.mkdir(parents=True, exist_ok=True)
            if user:
                shutil.chown(folder, user)
        return writable

    def _is_healthy(self, name):
        assert self.processes[name].poll() is None, self.log(name)
        kind, line = self.config["services"][name]["healthcheck"]["test"]
        assert kind == "CMD-SHELL"
        return self.execute(name, line).returncode == 0 or time.sleep(0.3)
