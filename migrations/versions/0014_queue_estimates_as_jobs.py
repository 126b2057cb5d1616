"""Queue estimates as jobs"""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

# One that was under way is queued again.
_MOVE = """
WITH numbered AS (
    UPDATE sweeps SET job_id = nextval(pg_get_serial_sequence('jobs', 'id'))
    RETURNING *, status IN ('queued', 'running') AS is_open),
queued AS (
    INSERT INTO batches (job_id, target, requests, status, attempt, lost_attempts, progress, stage,
                         lines_received)
    SELECT job_id, CASE WHEN is_long THEN 'server:long-estimates' ELSE 'server:estimates' END, '[]',
           CASE WHEN is_open THEN 'queued' ELSE 'done' END, attempts, 0, 0, '', 0
    FROM numbered ORDER BY id)
INSERT INTO jobs (id, token_id, request, seed, status, is_estimate, log_length, created_at,
                  finished_at)
SELECT job_id, token_id, request, 0,
       CASE WHEN is_open THEN 'queued' WHEN status = 'done' THEN 'passed' ELSE status END,
       true, 0, created_at, CASE WHEN NOT is_open THEN created_at END
FROM numbered
"""
_MOVED = ("created_at", "token_id", "request", "is_long", "status", "attempts", "progress", "stage")


def upgrade() -> None:
    op.add_column(
        "jobs", sa.Column("is_estimate", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.add_column("sweeps", sa.Column("job_id", sa.BigInteger()))
    op.execute(_MOVE)
    op.alter_column("sweeps", "job_id", nullable=False)
    op.create_foreign_key(op.f("fk_sweeps_job_id"), "sweeps", "jobs", ["job_id"], ["id"])
    op.create_unique_constraint(op.f("uq_sweeps_job_id"), "sweeps", ["job_id"])
    for column in _MOVED:
        op.drop_column("sweeps", column)
