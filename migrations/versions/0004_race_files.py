"""A race's files belong to the teams that uploaded them. Clients send again those that were stored before."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "race_files",
        sa.Column("hash", sa.Text(), sa.ForeignKey("blobs.hash", ondelete="CASCADE"), primary_key=True),
        sa.Column("team_id", INT, sa.ForeignKey("teams.id", ondelete="CASCADE"), primary_key=True),
    )
