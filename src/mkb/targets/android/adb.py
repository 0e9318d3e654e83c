"""The adb server, and the link to one phone. Whatever goes wrong with either is a Fault."""

import os
import re
import shlex
import socket
import struct
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import adbutils

from mkb.errors import Fault, MkbError, did_you_mean
from mkb.system.locks import QUIET_S, command_of, describe_process, log_wait

FOLDER = "/data/local/tmp/mkb"
SILENCE_S = 30.0  # A phone that says nothing for this long has hung.
TURN_S = 900.0
HOW_TO_ATTACH = "with a data cable, and turn on USB debugging. On a Samsung phone, first turn off Auto Blocker"

_SCRIPTS = Path(__file__).with_name("scripts")
_SETTINGS = ("ANDROID_ADB_SERVER_HOST", "ANDROID_ADB_SERVER_PORT")
_CURES = {
    "unauthorized": "it does not trust this computer yet. Unlock it, and accept 'Allow USB debugging?' with 'Always "
    "allow'. In a container, keep ~/.android/adbkey from one start to the next",
    "offline": "it is attached but does not answer. Wait if it is starting; otherwise plug it in again, try another "
    "cable or port, or restart it",
    "no permissions": "this user may not open its USB device. On Debian and Ubuntu, run `apt install "
    "android-sdk-platform-tools-common`, join the group plugdev, log in again, and restart the adb server",
}


@dataclass(frozen=True)
class Attached:
    serial: str
    state: str  # As adb names it. Only `device` can be used.

    @property
    def problem(self) -> str | None:
        if self.state == "device":
            return None
        cure = _CURES.get(self.state, "it is not running Android, or is still connecting. Wait, or restart it")
        return f"{self.serial} is in the state '{self.state}': {cure}"


def server_is_up() -> bool:
    client = _client()
    try:
        socket.create_connection((client.host, client.port), timeout=3).close()
    except OSError:
        return False
    return True


def attached() -> list[Attached]:
    with _faults("the adb server"):
        listed = _server().list()
    # adbutils keeps only the first word of a state.
    return [Attached(entry.serial, "no permissions" if entry.state == "no" else entry.state) for entry in listed]


def choose(serial: str | None) -> str:
    """Returns the serial of a usable phone: the phone with `serial`, or else the only phone that is attached."""
    phones = attached()
    serials = [phone.serial for phone in phones]
    if not serial and len(phones) > 1:
        targets = ", ".join(f"android:{serial}" for serial in serials)
        raise MkbError("several_phones", f"{len(phones)} phones are attached; choose one of the targets {targets}")
    for phone in phones:
        if not serial or phone.serial == serial:
            if phone.problem:
                raise Fault("phone_unusable", phone.problem)
            return phone.serial
    hint = did_you_mean(serial or "", serials) or f"; plug it in {HOW_TO_ATTACH}"
    raise Fault("no_phone", f"{f'the phone {serial} is not' if serial else 'no phone is'} attached{hint}")


@dataclass(frozen=True)
class Link:
    serial: str

    def run(self, script: str, *arguments: object) -> bytes:
        """Runs a script from scripts/ on the phone, and returns what it prints."""
        with self._device() as device:
            done = device.shell2(_command(script, *arguments), encoding=None, v2=True)
        if done.returncode != 0:
            reason = done.stderr.decode(errors="replace").strip()[-500:] or f"status {done.returncode}"
            raise Fault("phone_failed", f"the step '{script}' failed on {self.serial}: {reason}; restart the phone")
        return done.stdout

    def push(self, content: bytes, name: str) -> None:
        with self._device() as device:
            try:
                device.sync.push(content, f"{FOLDER}/{name}")
            except adbutils.AdbError as error:
                if str(error) != "FAIL":  # The phone's own refusal, whose reason adbutils does not read.
                    raise
                raise Fault("phone_full", f"{self.serial} cannot store {FOLDER}/{name}; free some room") from None

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Holds the phone's lock, which is on the phone so that it binds other computers and ends with the link."""
        start, reported = time.monotonic(), None
        ours = f"{_place()} {os.getpid()} {command_of(os.getpid())}"
        while time.monotonic() < start + TURN_S:
            with self._device() as device:
                holder = device.open_transport()
            with holder:
                with _faults(self.serial):
                    holder.send_command(f"shell:{_command('lock', ours)}")
                    holder.check_okay()
                    answer = holder.read_exact(4)
                    if answer not in (b"ours", b"busy"):
                        said = (answer + holder.recv(500)).decode(errors="replace").strip()
                        raise Fault("phone_failed", f"{self.serial} cannot lock {FOLDER}: {said}; it may be full")
                if answer == b"ours":
                    yield
                    return
                with _faults(self.serial):
                    other = _describe_holder(str(holder.read_until_close()))
            if other != reported and time.monotonic() > start + QUIET_S:
                log_wait(f"the phone {self.serial}", reported := other)
            time.sleep(0.5)
        raise Fault("phone_busy", f"another mkb has held {self.serial} for {TURN_S:g} s; stop it, or replug the phone")

    @contextmanager
    def _device(self) -> Iterator[adbutils.AdbDevice]:
        with _faults(self.serial):
            yield _Device(_server(), self.serial)


class _Device(adbutils.AdbDevice):
    def open_transport(self, command: str | None = None, timeout: float | None = None) -> adbutils.AdbConnection:
        """Opens a connection with our own timeout, since adbutils would wait ten minutes in some of its calls."""
        return super().open_transport(command, SILENCE_S)


def _place() -> str:
    """Names the machine, and the container, in which a process id has its meaning."""
    return f"{socket.gethostname()}/{Path('/proc/self/ns/pid').stat().st_ino}"


def _describe_holder(note: str) -> str:
    """Describes the process that left its place, id and command in a phone's lock."""
    if not (found := re.match(r"(\S+) (\d+) (.*)", note)):
        return "another mkb; end it, or replug the phone"
    place, pid, command = found.groups()
    if place == _place():
        return describe_process(int(pid))
    return f"process {pid} ({command}) on {place.partition('/')[0]}; if it is stopped, resume it or end it there"


def _command(script: str, *arguments: object) -> str:
    return f"set -- {shlex.join([FOLDER, *map(str, arguments)])}\n{(_SCRIPTS / f'{script}.sh').read_text()}"


def _client() -> adbutils.AdbClient:
    return adbutils.AdbClient(socket_timeout=SILENCE_S)


def _server() -> adbutils.AdbClient:
    client = _client()
    if server_is_up():
        return client
    # adbutils starts a server when none answers, and the new server would take the port of a tunnel that is down.
    if any(map(os.environ.get, _SETTINGS)):
        raise Fault(
            "no_adb_server",
            f"no adb server answers at {client.host}:{client.port}; start it or its tunnel, or unset "
            f"{' and '.join(_SETTINGS)} to use this machine's own",
        )
    try:
        adbutils.adb_path()
    except adbutils.AdbError:
        cure = "on Debian and Ubuntu, run `apt install adb`"
        raise MkbError("no_adb", f"adb was not found, and comes with mkb only on x86-64; {cure}") from None
    return client


@contextmanager
def _faults(who: str) -> Iterator[None]:
    try:
        yield
    except (adbutils.AdbTimeout, TimeoutError, subprocess.TimeoutExpired):
        raise Fault("phone_hung", f"{who} has not answered for {SILENCE_S:g} s; restart it") from None
    # adbutils asserts what a reply begins with, and unpacks it unchecked.
    except (adbutils.AdbError, EOFError, OSError, AssertionError, struct.error) as error:
        reason = str(error) if isinstance(error, adbutils.AdbError | OSError) else "the connection closed"
        raise Fault("phone_lost", f"lost {who} ({reason}); see `mkb devices`, and check the cable") from None
