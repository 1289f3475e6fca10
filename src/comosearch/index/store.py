"""The index's folder and its SQLite database: creating, opening, transactions and failures."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from comosearch.common.errors import StoreError

FORMAT = 1
DATABASE = "index.sqlite"
_APPLICATION_ID = int.from_bytes(b"CoMo")
_WRITER_PATIENCE_SECONDS = 10

Database = sqlite3.Connection


class Store:
    """Lends database connections to any number of threads."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._idle: list[Database] = []
        self._closed = False

    def exists(self) -> bool:
        """Whether the folder holds an index. Raises if it holds something else."""
        if (self.folder / DATABASE).exists():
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

    def create(self, preset: str, digest: str, archive: bytes) -> None:
        """Make an empty index, unless another process just has."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(OSError):  # Not every file system has permissions.
            self.folder.chmod(0o700)
        with self.writer_lock(), self._explained():
            if self.exists():
                return
            # Built under another name, so that a kill cannot leave half a database.
            scratch = self.folder / ".new.sqlite"
            for leftover in (*self.folder.glob(".new.sqlite*"), *self.folder.glob(f"{DATABASE}-*")):
                leftover.unlink()
            scratch.touch(mode=0o600)
            with closing(sqlite3.connect(scratch, isolation_level=None)) as db:
                db.execute("PRAGMA journal_mode = OFF")
                db.executescript(f"BEGIN; {Path(__file__).with_name('schema.sql').read_text()}")
                db.execute("INSERT INTO model VALUES (?, ?, ?)", (preset, digest, archive))
                db.execute("COMMIT")
                db.execute("PRAGMA journal_mode = WAL")
            scratch.replace(self.folder / DATABASE)

    @contextmanager
    def reading(self) -> Iterator[Database]:
        """One unchanging view of the index, whatever a writer does meanwhile."""
        with self._transaction("BEGIN") as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """Changes that happen together or not at all. Hold `writer_lock` around them."""
        with self._transaction("BEGIN IMMEDIATE") as db:
            yield db

    @contextmanager
    def writer_lock(self) -> Iterator[None]:
        """Be the only writer. The system frees the lock if the process dies."""
        import filelock

        lock = filelock.FileLock(self.folder / ".writer.lock", mode=0o600)
        try:
            lock.acquire(timeout=_WRITER_PATIENCE_SECONDS)
        except filelock.Timeout:
            raise StoreError(
                f"Another process is writing to the index at {self.folder}. "
                "Try again when it has finished; searching works meanwhile."
            ) from None
        except OSError as error:
            raise StoreError(f"Cannot write to {self.folder}: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    def damaged(self, detail: object) -> StoreError:
        """The error for content that cannot be right."""
        return StoreError(
            f"The index at {self.folder} is damaged ({detail}). Restore it from a backup, or move "
            "the folder away and run `como index` on your photos again. They are not affected."
        )

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Database]:
        if self._closed:
            raise StoreError("The index is closed.")
        with self._explained():
            try:
                db = self._idle.pop()
            except IndexError:
                db = self._connect()
            try:
                db.execute(begin)
                yield db
                db.commit()
            finally:
                db.rollback()
                self._idle.append(db)

    def _connect(self) -> Database:
        path = self.folder / DATABASE
        writable = os.access(path, os.W_OK) and os.access(self.folder, os.W_OK)
        # Reading beside a writer needs scratch files. Without a log, there is no writer.
        in_use = path.with_name(f"{DATABASE}-wal").exists()
        mode = "mode=rw" if writable else "mode=ro" if in_use else "immutable=1"
        db = sqlite3.connect(
            f"{path.as_uri()}?{mode}",
            uri=True,
            timeout=60,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise self.damaged(f"{DATABASE} is not an index's database")
            if (found := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise StoreError(
                    f"The index at {self.folder} has format {found}, and this version reads up "
                    f"to format {FORMAT}. Upgrade como-search to open it."
                )
            db.executescript(
                "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON"
            )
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
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                advice = "The disk may be full. The index is intact: free some space and try again."
            elif code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
                advice = "Check that you may read and write its files."
            elif code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                advice = "Another program holds it. Try again when that has finished."
            else:
                raise self.damaged(error) from error
            raise StoreError(
                f"Cannot use the index at {self.folder} ({error}). {advice}"
            ) from error
