import os
from pathlib import Path

import pytest

from comosearch import Index


class Shelf:
    """A folder of files, and its index."""

    def __init__(self, folder, index):
        self.folder, self.index = folder, index

    def put(self, files, *, add=True):
        """Files are older the earlier they come."""
        for name, data in files.items():
            (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            os.utime(path, (1e9 + 10 * len(list(self.folder.rglob("*"))),) * 2)
        if add:
            self.index.add(self.folder)

    def name(self, path):
        return Path(path).relative_to(self.folder).as_posix()

    def relations(self, groups=None, **options):
        groups = self.index.duplicates(**options) if groups is None else groups
        return [{self.name(file.path): file.relation for file in group} for group in groups]

    def state(self):
        """Every folder's name, and every file's name, bytes and time."""
        return {
            self.name(path): path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns)
            for path in self.folder.rglob("*")
        }


@pytest.fixture
def shelf(tmp_path):
    with Index(tmp_path / "index") as index:
        yield Shelf(tmp_path.resolve() / "photos", index)
