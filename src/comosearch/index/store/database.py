"""The index's folder and its SQLite database: creating, opening, transactions and failures."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from comosearch.common.errors import BusyError, StoreError
from comosearch.index.store import format_1, models
from comosearch.index.store.connection import FORMAT, Damage, Database, connect, create_tables

if TYPE_CHECKING:
    import filelock

    from comosearch.model import Model

Result = TypeVar("Result")

DATABASE = "index.sqlite"
_APPLICATION_ID = int.from_bytes(b"CoMo")
_WRITER_PATIENCE_SECONDS = 10
_ATTEMPTS_AT_READING = 20
_DISK_FAULTS = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
_PERMISSION_FAULTS = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM)


class _Overtaken(StoreError):
    """A writer changed the file under a reader that could take no lock."""


class Store:
    """Lends database connections to any number of threads."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._path, self._log = folder / DATABASE, folder / f"{DATABASE}-wal"
        self._idle: list[Database] = []
        self._models: dict[str, Model] = {}
        self._closed = False

    def exists(self) -> bool:
        """Whether the folder holds an index. Raises if it holds something else."""
        if self._path.exists():
            return True
        if self.folder.exists() and (
            not self.folder.is_dir()
            or any(not name.startswith((".", DATABASE)) for name in os.listdir(self.folder))
        ):
            raise StoreError(
                f"{self.folder} is not an index, and not an empty folder. "
                "Name the folder of an index, or a new folder to make one in."
            )
        return False

    def create(self, model: "Model") -> None:
        """Make an empty index, unless another process just has."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(OSError):  # Not every file system has permissions.
            self.folder.chmod(0o700)
        with self._writer_lock(), self._explained():
            if self.exists():
                return
            # Built under another name, so that a kill cannot leave half a database.
            scratch = self.folder / ".new.sqlite"
            for leftover in (*self.folder.glob(".new.sqlite*"), *self.folder.glob(f"{DATABASE}-*")):
                leftover.unlink()
            scratch.touch(mode=0o600)
            with closing(connect(scratch, "mode=rw")) as db:
                db.execute("PRAGMA journal_mode = OFF")
                db.execute("BEGIN")
                create_tables(db)
                models.make_current(db, model)
                db.execute("COMMIT")
                db.execute("PRAGMA journal_mode = WAL")
            scratch.replace(self._path)

    def read(self, work: Callable[[Database], Result]) -> Result:
        """Give `work` one unchanging view of the index. It may be called more than once."""
        for _ in range(_ATTEMPTS_AT_READING - 1):
            with suppress(_Overtaken), self.reading() as db:
                return work(db)
        with self.reading() as db:
            return work(db)

    @contextmanager
    def reading(self) -> Iterator[Database]:
        """One unchanging view of the index. Unless `changing` is held, prefer `read`."""
        with self._transaction(to_write=False) as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """Changes that happen together or not at all. Hold `changing` around them."""
        with self._transaction(to_write=True) as db:
            yield db

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Be the only writer, of an index in the present format."""
        with self._writer_lock():
            self._migrate()
            try:
                yield
            finally:
                with suppress(StoreError):
                    self.flush()

    def remember(self, model: "Model") -> None:
        """Spare loading a model that is at hand."""
        self._models[model.digest] = model

    @contextmanager
    def _writer_lock(self) -> Iterator[None]:
        """The system frees the lock if the process dies."""
        import filelock

        lock = filelock.FileLock(self.folder / ".writer.lock", mode=0o600)
        try:
            with suppress(filelock.Timeout):
                lock.acquire(timeout=0)
            if not lock.is_locked:
                with self._waiter_lock().acquire(timeout=_WRITER_PATIENCE_SECONDS):
                    lock.acquire(timeout=_WRITER_PATIENCE_SECONDS)
        except filelock.Timeout:
            raise BusyError(
                f"Another process is writing to the index at {self.folder}. "
                "Try again when it has finished; searching works meanwhile."
            ) from None
        except OSError as error:
            raise StoreError(f"Cannot write to {self.folder}: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    def _waiter_lock(self) -> "filelock.BaseFileLock":
        import filelock

        return filelock.FileLock(self.folder / ".waiter.lock", mode=0o600)

    def has_waiting_writer(self) -> bool:
        try:
            with self._waiter_lock().acquire(timeout=0):
                return False
        except OSError as error:
            return isinstance(error, TimeoutError)

    def _migrate(self) -> None:
        with self.reading() as db:
            if db.format == FORMAT:
                return
            model = models.load_current(db)
        with self._explained(), closing(connect(self._path, "mode=rw")) as db:
            db.execute("PRAGMA secure_delete = ON")
            db.execute("BEGIN IMMEDIATE")
            format_1.migrate(db, model)
            db.execute("COMMIT")

    def flush(self) -> None:
        """Empty the log. Until then a power cut can undo a change, and deleted rows can be read."""
        with self._transaction(to_write=True) as db:
            db.commit()
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _transaction(self, *, to_write: bool) -> Iterator[Database]:
        if self._closed:
            raise StoreError("The index is closed.")
        with self._explained():
            db = self._begin(to_write)
            try:
                yield db
                db.commit()
            finally:
                db.rollback()
                self._idle.append(db)
                if self._closed:
                    self.close()
                if db.is_frozen and db.opened != self._state(frozen=True):
                    raise _Overtaken(f"The index at {self.folder} keeps changing. Try again.")

    def _begin(self, to_write: bool) -> Database:
        """Start a transaction on a connection that shows the file as it is now."""
        while True:
            try:
                db = self._idle.pop()
            except IndexError:
                db = self._connect(to_write)
            try:
                if db.opened == self._state(db.is_frozen) and not (to_write and db.is_frozen):
                    db.execute("BEGIN IMMEDIATE" if to_write else "BEGIN")
                    if _format_of(db) == db.format:
                        return db
            except BaseException:
                db.close()
                raise
            db.close()

    def _state(self, frozen: bool) -> tuple:
        """What must stay the same for a connection to be of use."""
        try:
            status = self._path.stat()
        except OSError as error:
            raise StoreError(f"Cannot use the index at {self.folder}: {error.strerror}.") from error
        if frozen:
            return status.st_ino, status.st_size, status.st_mtime_ns, self._has_log()
        return (status.st_ino,)

    def _has_log(self) -> bool:
        with suppress(FileNotFoundError):
            return self._log.stat().st_size > 0
        return False

    def _connect(self, to_write: bool) -> Database:
        # Reading beside a writer needs scratch files, which a full or read-only disk cannot take.
        # With nothing in the log, the database's own file is all there is.
        writable = os.access(self._path, os.W_OK) and os.access(self.folder, os.W_OK)
        if writable or to_write or self._log.exists():
            try:
                return self._open("mode=rw" if writable else "mode=ro", frozen=False)
            except sqlite3.OperationalError as error:
                is_obstacle = _code(error) in (*_DISK_FAULTS, *_PERMISSION_FAULTS)
                if to_write or self._has_log() or not is_obstacle:
                    raise
        db = self._open("immutable=1", frozen=True)
        db.opened = (*db.opened[:-1], False)  # A log that came meanwhile is a change too.
        return db

    def _open(self, options: str, *, frozen: bool) -> Database:
        state, db = self._state(frozen), connect(self._path, options)
        db.opened, db.is_frozen, db.models = state, frozen, self._models
        try:
            if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise Damage(f"{DATABASE} is not an index's database")
            db.format = _format_of(db)
            if db.format > FORMAT:
                raise StoreError(
                    f"The index at {self.folder} has format {db.format}, and this version reads "
                    f"up to format {FORMAT}. Upgrade como-search to open it."
                )
            db.executescript(
                "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON"
            )
            # Kilobytes: enough that a query's candidates are read once, not once an extractor.
            db.execute("PRAGMA cache_size = -8000")
            if db.format == 1:
                format_1.show_as_format_2(db)
        except BaseException:
            db.close()
            raise
        return db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise
        except sqlite3.DatabaseError as error:
            if _code(error) in _DISK_FAULTS:
                advice = "The disk may be full. The index is intact: free some space and try again."
            elif _code(error) in _PERMISSION_FAULTS:
                advice = "Check that you may read and write its files."
            elif _code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                advice = "Another program holds it. Try again when that has finished."
            else:
                raise StoreError(
                    f"The index at {self.folder} is damaged ({error}). Restore it from a backup, "
                    "or move the folder away and run `como index` on your photos again. They are "
                    "not affected."
                ) from error
            raise StoreError(
                f"Cannot use the index at {self.folder} ({error}). {advice}"
            ) from error


def _format_of(db: Database) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
