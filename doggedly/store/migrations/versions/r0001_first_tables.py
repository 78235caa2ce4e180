"""Creates the tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "runs",
        sa.Column("id", sa.String(200), primary_key=True),
        sa.Column("created", sa.Float, nullable=False, index=True),
        sa.Column("execution", sa.String(64), nullable=False),
        sa.Column("task", sa.Text, nullable=False),
        sa.Column("launch", sa.Text, nullable=False),
        sa.Column("cursor", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("usd", sa.Float, nullable=False, server_default="0"),
        sa.Column("tokens", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("sessions", sa.Integer, nullable=False, server_default="0"),
        sa.Column("seconds", sa.Float, nullable=False, server_default="0"),
        sa.Column("clock", sa.Float, nullable=False, server_default="0"),
    )
    op.create_table(
        "events",
        sa.Column("run", sa.String(200), primary_key=True),
        sa.Column("cursor", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("key", sa.String(300), nullable=False),
        sa.Column("type", sa.String(40), nullable=False),
        sa.Column("session", sa.Text),
        sa.Column("goal", sa.Text),
        sa.Column("body", sa.Text, nullable=False),
        sa.Index("events_by_key", "run", "key", unique=True),
        sa.Index("events_by_type", "run", "type", "cursor"),
    )
    op.create_table(
        "views",
        sa.Column("run", sa.String(200), primary_key=True),
        sa.Column("name", sa.String(40), primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
    )
    op.create_table(
        "saves",
        sa.Column("run", sa.String(200), primary_key=True),
        sa.Column("cursor", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "sessions",
        sa.Column("run", sa.String(200), primary_key=True),
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("start", sa.String(64), nullable=False),
        sa.Column("conversation", sa.Text),
        sa.Column("result", sa.Text),
        sa.Column("used", sa.Text),
        sa.Column("holder", sa.Text),
    )
    op.create_table(
        "posts",
        sa.Column("run", sa.String(200), primary_key=True),
        sa.Column("key", sa.String(300), primary_key=True),
        sa.Column("version", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("place", sa.Text, nullable=False),
        sa.Column("held_until", sa.Float, nullable=False, server_default="0"),
    )
    op.create_table(
        "notes",
        sa.Column("run", sa.String(200), primary_key=True),
        sa.Column("name", sa.String(300), primary_key=True),
        sa.Column("cursor", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("text", sa.Text, nullable=False),
    )
