"""Setting the role up in an operator's own database. tests/deploy has what the role can and cannot do."""

import uuid

import pytest
from sqlalchemy import text

from mkb import MkbError
from mkb.farm.settings import FarmSettings
from mkb.farm.storage.database import Database
from mkb.farm.storage.device_role import grant_device_role
from mkb.farm.storage.tables import BlobRow
from tests.farm.rig import Farm

PASSWORD = "it's 100% :odd \\ but long"


@pytest.fixture
def farm(tmp_path, postgres, broker):
    with Farm(tmp_path, postgres, broker) as farm:
        yield farm


def as_new_user(farm):
    name = f"user_{uuid.uuid4().hex}"
    with farm.database.write() as tx:
        tx.execute(text(f"CREATE ROLE {name} LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO {name}"))
    return Database(FarmSettings(database_url=farm.settings.database_url.replace("mkb@", f"{name}@")))


def test_other_users_keep_their_rows_and_the_role_loses_what_was_added_to_it(farm):
    other = as_new_user(farm)
    grant_device_role(farm.database, PASSWORD)
    with farm.database.write() as tx:
        tx.add(BlobRow(hash="h", data=b"", used_at=0))
        tx.execute(text("GRANT SELECT (kernel) ON sources TO mkb_device"))
    grant_device_role(farm.database, PASSWORD)

    assert farm.sql("SELECT has_any_column_privilege('mkb_device', 'sources', 'SELECT')") == [(False,)]
    with other.read() as tx:
        assert tx.get(BlobRow, "h")


def test_a_user_who_may_not_make_the_role_is_told_what_it_takes(farm):
    with pytest.raises(MkbError, match="CREATEROLE"):
        grant_device_role(as_new_user(farm), PASSWORD)


def test_sqlite_has_no_roles(tmp_path):
    with Farm(tmp_path) as farm, pytest.raises(MkbError, match="unset MKB_DEVICE_PASSWORD"):
        grant_device_role(farm.database, PASSWORD)
