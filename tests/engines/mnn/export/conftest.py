import pytest

from mkb.compiler.device import QEMU
from tests.conftest import NO_TREE, USERS_TREE
from tests.engines.mnn.export.apps import Project


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("project"), "host") if USERS_TREE else pytest.skip(NO_TREE)


@pytest.fixture(scope="session")
def arm_project(tmp_path_factory, arm_mnn):
    return Project(tmp_path_factory.mktemp("arm_project"), QEMU) if USERS_TREE else pytest.skip(NO_TREE)
