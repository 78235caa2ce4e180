"""The tables as they are today. A change here needs a migration, and a test holds the two together."""

import sqlalchemy as sa

metadata = sa.MetaData()

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", sa.String(200), primary_key=True),
    sa.Column("created", sa.Float, nullable=False, index=True),
    sa.Column("execution", sa.String(64), nullable=False),
    sa.Column("task", sa.Text, nullable=False),
    sa.Column("launch", sa.Text, nullable=False),
    sa.Column("cursor", sa.BigInteger, nullable=False, server_default="0"),
    # The ledger's totals. They move in the transaction that stores the events they add up.
    sa.Column("usd", sa.Float, nullable=False, server_default="0"),
    sa.Column("tokens", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("sessions", sa.Integer, nullable=False, server_default="0"),
    sa.Column("seconds", sa.Float, nullable=False, server_default="0"),
    sa.Column("clock", sa.Float, nullable=False, server_default="0"),
)

events = sa.Table(
    "events",
    metadata,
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

# A snapshot of each projection, so that a long run opens as fast as a short one.
views = sa.Table(
    "views",
    metadata,
    sa.Column("run", sa.String(200), primary_key=True),
    sa.Column("name", sa.String(40), primary_key=True),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
)

# A row with a cursor below 0 holds a plan that the states refer to.
saves = sa.Table(
    "saves",
    metadata,
    sa.Column("run", sa.String(200), primary_key=True),
    sa.Column("cursor", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("body", sa.LargeBinary, nullable=False),
)

sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("run", sa.String(200), primary_key=True),
    sa.Column("id", sa.String(64), primary_key=True),
    sa.Column("start", sa.String(64), nullable=False),
    sa.Column("conversation", sa.Text),
    sa.Column("result", sa.Text),
    sa.Column("used", sa.Text),
    sa.Column("holder", sa.Text),
)

posts = sa.Table(
    "posts",
    metadata,
    sa.Column("run", sa.String(200), primary_key=True),
    sa.Column("key", sa.String(300), primary_key=True),
    sa.Column("version", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("place", sa.Text, nullable=False),
    sa.Column("held_until", sa.Float, nullable=False, server_default="0"),
)

notes = sa.Table(
    "notes",
    metadata,
    sa.Column("run", sa.String(200), primary_key=True),
    sa.Column("name", sa.String(300), primary_key=True),
    sa.Column("cursor", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("text", sa.Text, nullable=False),
)
