"""The database that holds a record: opening it, checking that it is ours, and its transactions.

Everything here blocks, so it runs in the threads of a `Keeper`.
"""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import (
    URL,
    Column,
    Connection,
    Engine,
    MetaData,
    StaticPool,
    String,
    Table,
    create_engine,
    inspect,
    make_url,
    select,
)
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError, SQLAlchemyError

from ..model.errors import one_line
from . import schema
from .location import ClusterIdentity, is_postgres
from .questions import RecordError

_MIGRATIONS = Path(__file__).with_name("migrations")
_LOCK_WAIT_SECONDS = 10
_ADVISORY_LOCK = 0x6B75657565
_LONGEST_CAUSE = 300
_POSTGRES_DEFAULTS = {
    "connect_timeout": "5",
    "tcp_user_timeout": "15000",
    "keepalives_idle": "10",
    "application_name": "kueue-board",
}
_VERSION_TABLE = Table(schema.VERSION_TABLE, MetaData(), Column("version_num", String(32), primary_key=True))
"""As Alembic makes it."""
_VERSION = select(_VERSION_TABLE)


class Database:
    """A SQLite file or a PostgreSQL database. It is opened by the first write, and again after a failure."""

    def __init__(self, location: str, cluster: ClusterIdentity) -> None:
        self._location = location
        self._cluster = cluster
        self._engine: Engine | None = None
        self._opening = threading.Lock()
        self.is_open = False

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._naming_errors(), self._opened().connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Yield a transaction that no other writer runs beside, and commit it."""
        with self._naming_errors(), self._opened().begin() as connection:
            _lock(connection)
            # A later release may have upgraded it since it was opened.
            _check_revision(connection.scalar(_VERSION))
            yield connection

    def close(self) -> None:
        """Close the connections that are idle. The pool stays, so that the next call closes those now in use."""
        self.is_open = False
        if self._engine:
            self._engine.pool.dispose()

    def _opened(self) -> Engine:
        with self._opening:
            self._engine = self._engine or _engine_for(self._location)
            if not self.is_open:
                self._open(self._engine)
            return self._engine

    def _open(self, engine: Engine) -> None:
        if not is_postgres(self._location):
            _create_private_file(Path(self._location))
        try:
            with engine.connect() as connection:
                _lock(connection)
                _prepare(connection, self._cluster)
                connection.commit()
                if connection.dialect.name == "sqlite":
                    # Readers then never wait for the writer. It is set last, since it changes the file.
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        except BaseException:
            self.close()
            raise
        self.is_open = True

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        """Turn any failure of the database or its file into a RecordError that says where and why."""
        try:
            yield
        except RecordError as error:
            raise RecordError(f"{describe(self._location)}: {error}", error.lasting) from None
        except (SQLAlchemyError, OSError) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            # Requests then do not wait for a server that is down: only the writer tries again.
            if isinstance(error, OperationalError) and is_postgres(self._location):
                self.close()
            # SQLite's base class is raised only for a file that is damaged, or is no database.
            is_damaged = type(cause) is sqlite3.DatabaseError
            text = getattr(cause, "strerror", None) or one_line(str(cause), _LONGEST_CAUSE)
            if is_damaged:
                text += "; it is left as it is, so restore it or move it away, and restart"
            raise RecordError(f"{describe(self._location)}: {text}", lasting=is_damaged) from None


class Scratch(Database):
    """A database of one connection, whose writes nobody else sees.

    It is in memory, or else a stored record in a transaction that is never committed. That lets a command add the
    cluster's present state to a record without changing it.
    """

    def __init__(self, location: str | None, cluster: ClusterIdentity) -> None:
        super().__init__(location or ":memory:", cluster)
        self._in_memory = location is None
        self._connection: Connection | None = None
        self._locked = False

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._naming_errors():
            if self._connection is None:
                self._connection = self._connect()
            yield self._connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self.reading() as connection:
            self._lock_once(connection)
            yield connection
            if self._in_memory:
                connection.commit()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None
        self._locked = False
        super().close()

    def _lock_once(self, connection: Connection) -> None:
        if not self._locked and not self._in_memory:
            _lock(connection)
            self._locked = True

    def _connect(self) -> Connection:
        self._engine = _engine_for(self._location)
        connection = self._engine.connect()
        try:
            if self._in_memory:
                schema.metadata.create_all(connection, checkfirst=False)
                _check_cluster(connection, self._cluster)
            elif _revision(connection) == schema.REVISION:
                _refuse_other_cluster(connection, self._cluster)
            else:
                self._lock_once(connection)
                _prepare(connection, self._cluster)
        except BaseException:
            connection.close()
            self.close()
            raise
        self.is_open = True
        return connection


def describe(location: str) -> str:
    """Return a location for a message: a path, or a database's address without its credentials and options."""
    if not is_postgres(location):
        return location
    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        return "PostgreSQL"
    return f"PostgreSQL database {url.database or '(default)'}"


def _engine_for(location: str) -> Engine:
    if is_postgres(location):
        return _postgres_engine(location)
    settings: dict[str, object] = {"timeout": _LOCK_WAIT_SECONDS, "check_same_thread": False}
    if location == ":memory:":
        engine = create_engine("sqlite://", connect_args=settings, poolclass=StaticPool)
    else:
        # Without an isolation level the driver begins no transaction of its own, and `_lock` does.
        settings["isolation_level"] = None
        engine = create_engine(URL.create("sqlite", database=location), connect_args=settings)
    # Insert many rows by one statement. The driver gives up the interpreter for each, and must wait to have it back.
    engine.dialect.use_insertmanyvalues_wo_returning = True
    return engine


def _postgres_engine(location: str) -> Engine:
    try:
        url = make_url(location).set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        raise RecordError("the URL must look like postgresql://USER:PASSWORD@HOST/DATABASE", lasting=True) from None
    if "@" in (url.host or ""):
        raise RecordError("write an @ in the URL's password as %40", lasting=True)
    url = url.set(query={**_POSTGRES_DEFAULTS, **url.query})
    try:
        return create_engine(url, pool_pre_ping=True, hide_parameters=True)
    except ImportError:
        raise RecordError("its driver is missing; install kueue-board[postgres]", lasting=True) from None


def _create_private_file(path: Path) -> None:
    """Create the file, for its owner alone, unless it exists. SQLite gives its side files the same mode."""
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))


def _lock(connection: Connection) -> None:
    """Wait until no other transaction writes, and keep the others waiting until this one ends."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        return
    # A replica that freezes or loses its network must not keep the lock.
    connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '30s'")
    connection.exec_driver_sql("SET LOCAL lock_timeout = '60s'")
    connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")


def _revision(connection: Connection) -> str | None:
    """Return the revision of the schema, or None if the database has none of ours."""
    if not inspect(connection).has_table(schema.VERSION_TABLE):
        return None
    revision: str | None = connection.scalar(_VERSION)
    return revision


def _check_revision(revision: str | None) -> None:
    """Refuse a schema that is not this release's or an earlier one's. Revisions are numbered from 1."""
    if revision is not None and not (revision.isdecimal() and int(revision) <= int(schema.REVISION)):
        raise RecordError("a later release of kueue-board wrote it, so it is left as it is; upgrade", lasting=True)


def _prepare(connection: Connection, cluster: ClusterIdentity) -> None:
    """Create or upgrade the tables, and check that they are about this cluster."""
    revision = _revision(connection)
    _check_revision(revision)
    if revision is None and connection.dialect.name == "sqlite" and inspect(connection).get_table_names():
        raise RecordError("it is another program's database, so it is left as it is", lasting=True)
    if revision is None:
        _create(connection)
    elif revision != schema.REVISION:
        migrate(connection)
    _check_cluster(connection, cluster)


def _create(connection: Connection) -> None:
    """Make the present schema and note its revision, as `migrate` would. Alembic would stay in memory for good."""
    schema.metadata.create_all(connection, checkfirst=False)
    _VERSION_TABLE.create(connection, checkfirst=True)
    connection.execute(_VERSION_TABLE.insert().values(version_num=schema.REVISION))


def migrate(connection: Connection) -> None:
    """Bring the schema up to date, within the connection's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")


def _check_cluster(connection: Connection, cluster: ClusterIdentity) -> None:
    """Make a new record this cluster's, and refuse one that is another's."""
    stored = _refuse_other_cluster(connection, cluster)
    if stored is None:
        connection.execute(schema.cluster.insert().values(server=cluster.server, uid=cluster.uid, kept_since=0))
    elif cluster.uid and not stored.uid:
        connection.execute(schema.cluster.update().values(uid=cluster.uid))


def _refuse_other_cluster(connection: Connection, cluster: ClusterIdentity) -> ClusterIdentity | None:
    """Return the identity that the record has stored, if any. Raise if it is another cluster's."""
    row = connection.execute(select(schema.cluster.c.server, schema.cluster.c.uid)).first()
    stored = ClusterIdentity(*row) if row else None
    if stored and not stored.is_same(cluster):
        message = f"it is the record of another cluster, first seen at {stored.server}; give each its own --history"
        raise RecordError(message, lasting=True)
    return stored
