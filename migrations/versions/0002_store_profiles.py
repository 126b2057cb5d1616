"""Store profiles"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    profile = sa.Column("profile", postgresql.JSONB(), server_default="[]", nullable=False)
    op.add_column("runs", profile)
