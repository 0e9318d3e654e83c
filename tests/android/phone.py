"""A stand-in phone behind a real adb server, both on loopback. It really runs what is pushed to it.

Its shell is mksh and its tools are toybox, as Android's are.
"""

import asyncio
import errno
import os
import platform
import re
import signal
import socket
import struct
import subprocess
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

import adbutils

from mkb.compiler.toolchain import ARM64_ROOT
from mkb.targets.android.adb import FOLDER
from mkb.targets.emulator import CPU
from tests.android.wire import Transport, serve_sync
from tests.support import program, wait_until

TOOLS = Path(__file__).with_name("tools.sh")
CPUS = "/sys/devices/system/cpu"
BIG_CORE = max(os.sched_getaffinity(0))
LITTLE_CORE, PRIME_CORE = 1000, 1001  # This machine has neither, so pinning to them is refused.

_ARM64_LOADER = b"/lib/ld-linux-aarch64.so.1\0"  # A program names it in its first bytes.
_THERMAL = """Thermal Status: {status}
Cached temperatures:
\tTemperature{{mValue=99.0, mType=0, mName=CPU0, mStatus=0}}
Current temperatures from HAL:
\tTemperature{{mValue=70.0, mType=1, mName=GPU, mStatus=0}}
\tTemperature{{mValue={celsius}, mType=0, mName=CPU0, mStatus=0}}
Current cooling devices from HAL:
\tCoolingDevice{{mValue=88, mType=0, mName=fan}}
"""


@cache
def arm_page_bytes():
    """16 KiB, as on the newest phones, where qemu can still be told so."""
    if platform.machine() == "aarch64":  # There the programs run without qemu.
        return os.sysconf("SC_PAGESIZE")
    version = subprocess.run([program("qemu-aarch64"), "--version"], capture_output=True, text=True, check=True).stdout
    return 16384 if int(re.search(r"version (\d+)", version)[1]) < 9 else 4096


class AdbServer:
    """It looks for no USB device, no emulator and nothing on the network."""

    def __init__(self, folder, patch):
        # It is handed a socket that listens already, so no other program can take its port or answer in its place.
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self._process = subprocess.Popen(
                [adbutils.adb_path(), "-L", f"acceptfd:{listener.fileno()}", "server", "nodaemon"],
                env={"HOME": str(folder), "TMPDIR": str(folder), "ADB_USB": "0", "ADB_EMU": "0", "ADB_MDNS": "0"},
                stderr=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
            )
            patch.setenv("ANDROID_ADB_SERVER_PORT", str(listener.getsockname()[1]))
        self.client = adbutils.AdbClient(socket_timeout=60)
        self.client.server_version()

    def stop(self):
        self._process.kill()
        self._process.wait()

    def state_of(self, serial):
        return next((entry.state for entry in self.client.list() if entry.serial == serial), None)


class StandInPhone:
    def __init__(self, folder, server, *, trusting=True, through=None):
        """`through` is a program that runs the shell."""
        self._shell_command = [*filter(None, [through]), program("mksh"), "-c"]
        self.root, self.files = folder, folder / FOLDER.lstrip("/")
        self.pushed, self.jobs, self.full = [], 0, False
        self.on_push = lambda name, content: content
        self.on_job = lambda: None
        self._server, self._trusting, self._plugged = server, trusting, False
        self._transports, self._sessions, self._awake = set(), set(), asyncio.Event()
        self._awake.set()
        self._furnish()
        self._loop = asyncio.new_event_loop()
        self._listener = self._loop.run_until_complete(asyncio.start_server(self._accept, "127.0.0.1", 0))
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.serial = f"127.0.0.1:{self._listener.sockets[0].getsockname()[1]}"
        self.target = f"android:{self.serial}"

    def plug_in(self):
        self._plugged = True
        self._server.client.disconnect(self.serial)
        with suppress(adbutils.AdbTimeout):  # It would wait ten seconds to be trusted.
            self._server.client.connect(self.serial, timeout=0.5)
        wait_until(lambda: self._server.state_of(self.serial) == ("device" if self._trusting else "unauthorized"))
        return self

    def unplug(self):
        """As on a real phone, what it was running goes on."""
        self._plugged = False
        for task in self._transports.copy():
            self._loop.call_soon_threadsafe(task.cancel)

    def hang(self):
        self._loop.call_soon_threadsafe(self._awake.clear)

    def processes(self):
        """The command lines of all that its shells have started and that still live, by process id."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.getsid(int(process.name)) in self._sessions:
                    found[int(process.name)] = (process / "cmdline").read_text()
        return found

    def switch_off(self):
        self.unplug()
        self._server.client.disconnect(self.serial)
        asyncio.run_coroutine_threadsafe(self._end_all(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        for pid in self.processes():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def set_heat(self, status, celsius=41.5):
        self.write("thermalservice", _THERMAL.format(status=status, celsius=celsius))

    def set_battery(self, percent=80, celsius=28.5):
        self.write("battery", f"  present: true\n  level: {percent}\n  scale: 100\n  temperature: {celsius * 10:.0f}\n")

    def set_load(self, percent):
        self.write("busy", percent)

    def set_core(self, core, khz, allowed_khz=None):
        self.write(f"{CPUS}/cpu{core}/cpufreq/cpuinfo_max_freq", khz)
        self.write(f"{CPUS}/cpu{core}/cpufreq/scaling_max_freq", allowed_khz or khz)

    def pretend_pins_held(self):
        """Changes the answer that it has kept, as if every core had been awake when it was tried."""
        pins = self.files / "pins"
        pins.write_text(re.sub(r"^(\d+) .*", r"\1 \1", pins.read_text(), flags=re.MULTILINE))

    def set_properties(self, **changes):
        properties = {
            "ro.product.manufacturer": "Stand-in",
            "ro.product.model": "One",
            "ro.soc.model": "Loopback 1",
            "ro.product.cpu.abilist": "arm64-v8a,armeabi-v7a",
            "ro.build.version.sdk": 34,
            "ro.build.version.release": 14,
            "ro.build.fingerprint": "stand-in/one:14/1",
            "ro.boot.qemu": 1,  # As Android's own emulator says, so that no time from here passes for a phone's.
        } | {name.replace("_", "."): value for name, value in changes.items()}
        self.write("properties", "\n".join(f"[{name}]: [{value}]" for name, value in properties.items()))

    def write(self, name, text):
        path = self.root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        (self.root / "new").write_text(f"{text}\n")
        (self.root / "new").replace(path)

    def _furnish(self):
        (tools := self.root / "system/bin").mkdir(parents=True)
        (tools / "sh").symlink_to(program("mksh"))
        toybox = program("toybox")
        for name in {*subprocess.run([toybox], capture_output=True, text=True, check=True).stdout.split()} - {"sh"}:
            (tools / name).symlink_to(toybox)
        self.set_properties()
        self.set_heat(0)
        self.set_battery()
        self.set_load(2)
        self.set_core(BIG_CORE, 2_800_000)
        self.set_core(LITTLE_CORE, 1_800_000)
        for name, value in {"level": 2, "size": "512K", "type": "Unified"}.items():
            self.write(f"{CPUS}/cpu{BIG_CORE}/cache/index2/{name}", value)
        cores = {BIG_CORE: "fp asimd asimdhp asimddp i8mm", LITTLE_CORE: "fp asimd asimdhp asimddp"}
        self.write("/proc/cpuinfo", "\n".join(f"processor\t: {n}\nFeatures\t: {has}\n" for n, has in cores.items()))

    async def _accept(self, reader, writer):
        if not self._plugged:
            writer.close()
            return
        self._transports.add(asyncio.current_task())
        with suppress(asyncio.CancelledError):
            await Transport(reader, writer, self._serve, self._awake, self._trusting).run()

    async def _end_all(self):
        self._listener.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    async def _serve(self, service, stream):
        kind, _, command = service.partition(":")
        if kind == "sync":
            await serve_sync(stream, lambda path: self.root / path.lstrip("/"), self._store)
            return
        if "exec ../kept/supervisor" in command:
            self.jobs += 1
            self.on_job()
        for path in (FOLDER, CPUS, "/proc/cpuinfo"):
            command = command.replace(path, f"{self.root}{path}")
        await self._shell(f". {TOOLS}\n{command}", stream, framed="v2" in kind)

    async def _shell(self, script, stream, *, framed):
        async def forward(pipe, channel):
            while data := await pipe.read(1 << 16):
                await stream.write(struct.pack("<BI", channel, len(data)) + data if framed else data)

        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = {"PATH": str(self.root / "system/bin"), "PHONE": str(self.root)}
        shell = await asyncio.create_subprocess_exec(
            *self._shell_command, script, cwd=self.root, env=environment, start_new_session=True, **pipes
        )
        self._sessions.add(shell.pid)
        try:
            await asyncio.gather(forward(shell.stdout, 1), forward(shell.stderr, 2))
            status = await shell.wait()
            if framed:
                await stream.write(struct.pack("<BIB", 3, 1, status & 0xFF))
        finally:
            with suppress(ProcessLookupError):  # As adbd does: the shell is told, and its children are not.
                shell.send_signal(signal.SIGHUP)
            for descriptor in range(3):
                shell._transport.get_pipe_transport(descriptor).close()

    def _store(self, path, content):
        if self.full:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        self.pushed.append(path.name)
        content = self.on_push(path.name, content)
        path.parent.mkdir(parents=True, exist_ok=True)
        if _ARM64_LOADER in content[:1024] and platform.machine() != "aarch64":
            self._create(path.with_suffix(".arm64"), content)
            pages = f"-p {arm_page_bytes()}" * (arm_page_bytes() != os.sysconf("SC_PAGESIZE"))
            qemu = f"{program('qemu-aarch64')} -cpu {CPU} -L {ARM64_ROOT} {pages}"
            content = f'#!/bin/sh\nexec {qemu} "$0.arm64" "$@"\n'.encode()
        self._create(path, content)

    @staticmethod
    def _create(path, content):
        path.unlink(missing_ok=True)
        path.write_bytes(content)
        path.chmod(0o755)
