"""Builds an export into a program outside the project, with CMake, and runs it."""

import shutil
import subprocess
from pathlib import Path

import numpy as np

from mkb.compiler.device import QEMU
from mkb.compiler.toolchain import ARM64_ROOT
from mkb.engines.mnn.releases import wheel_engine
from mkb.targets.emulator import CPU, DEVICE
from tests.android.kits import make_real_mnn
from tests.support import program

HERE = Path(__file__).parent


class App:
    def __init__(self, folder, emulator):
        self.folder, self.emulator, self.printed = folder, emulator, ""

    def run(self, model, *inputs, resized=True, executable="bin/app", **environment):
        """Runs a model on each input in turn, and returns the outputs, flat."""
        for step, values in enumerate(inputs):
            values.tofile(self.folder / f"x{step}")
        shapes = ["x".join(map(str, values.shape)) if resized else "own" for values in inputs]
        command = [*self.emulator, executable, model, *shapes]
        ran = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, check=True)
        self.printed = ran.stdout
        return [np.fromfile(self.folder / f"y{step}", np.float32) for step in range(len(inputs))]

    def status(self, kernel=""):
        """Returns how often the kernel was taken and passed in the last run, and why it was off or passed."""
        _, _, taken, passed, why = next(
            line for line in self.printed.splitlines() if line.startswith(f"|{kernel}")
        ).split("|")
        return int(taken), int(passed), why


class Project:
    """One build folder for a platform, in which an export compiles only what the last one did not have."""

    def __init__(self, folder, platform, tree):
        self.folder, self.emulator = folder, []
        for name in ("app.cpp", "CMakeLists.txt"):
            shutil.copy(HERE / name, folder)
        library = make_real_mnn(folder, platform) / "arm64-v8a/libMNN.so"
        self.settings = {"MNN_SOURCE_DIR": tree, "MNN_LIBRARY": library, "MNN_ENGINE": wheel_engine(platform)}
        if platform == QEMU:
            self.settings |= {"CMAKE_SYSTEM_NAME": "Linux", "CMAKE_SYSTEM_PROCESSOR": "aarch64"}
            self.settings["CMAKE_CXX_COMPILER"] = program("aarch64-linux-gnu-g++")
            # qemu looks for each file under this folder first. Before release 8.1 it would show this machine's own CPU.
            (root := folder / "root").joinpath("proc").mkdir(parents=True)
            (root / "lib").symlink_to(ARM64_ROOT / "lib")
            (root / "proc/cpuinfo").write_text(f"Features\t: {' '.join(DEVICE.features)}\n")
            self.emulator = [program("qemu-aarch64"), "-cpu", CPU, "-L", root]

    def build(self, folder, export="exported"):
        """Builds an export in the folder, and puts the app in folder/bin with its libraries beside it."""
        for path in filter(Path.is_file, (folder / export).rglob("*")):
            copy = self.folder / "exported" / path.relative_to(folder / export)
            if not copy.exists() or copy.read_bytes() != path.read_bytes():
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(path.read_bytes())
        settings = (f"-D{name}={value}" for name, value in self.settings.items())
        subprocess.run([program("cmake"), "-B", "build", *settings], cwd=self.folder, check=True)
        subprocess.run(["cmake", "--build", "build", "--parallel", "2"], cwd=self.folder, check=True)
        (folder / "bin").mkdir()
        for path in (self.folder / "build/app", *self.folder.glob("build/mkb_kernels/*.so")):
            shutil.copy(path, folder / "bin")
        return App(folder, self.emulator)
