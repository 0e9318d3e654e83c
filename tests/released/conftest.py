"""0.1.0.zip holds what release 0.1.0 stored, and what its commands and its API then said of that.

Its farm has judged kernels, an uploaded task, a hosted run with a scripted model, a client's run and a whole model. One
job waits for a builder, and one that is built waits for a device. The binaries and models have been pruned.
"""

import zipfile
from pathlib import Path

import pytest


@pytest.fixture
def stored(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("0.1.0.zip")) as archive:
        archive.extractall(tmp_path / "stored")
    return tmp_path / "stored"
