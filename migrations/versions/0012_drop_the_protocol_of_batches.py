"""Drop the protocol of batches"""

from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.drop_column("batches", "protocol")
