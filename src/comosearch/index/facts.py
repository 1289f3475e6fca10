"""What `como info` says of an index."""

from contextlib import suppress
from pathlib import Path

from comosearch.common.text import counted
from comosearch.images import READER
from comosearch.index import limits
from comosearch.index.results import Info
from comosearch.index.store import contents, entries, files, keywords, models
from comosearch.index.store.connection import Database
from comosearch.index.store.places import load_places
from comosearch.model.presets import SUPERSEDED


def facts_of(db: Database, folder: Path) -> Info:
    size = 0
    for file in folder.iterdir():
        with suppress(OSError):
            size += file.stat().st_size
    current, *earlier = models.all_models(db)
    behind = sum(row.frames for row in earlier)
    gains = {
        f"a better {current.preset} model has shipped": current.digest in SUPERSEDED,
        f"{counted(behind, 'picture')} still lack some of the model's features": behind,
        "some files have not been read for their dates and pages": contents.count_unread(
            db, READER
        ),
    }
    return Info(
        path=str(folder),
        images=entries.count(db),
        preset=current.preset,
        format=db.format,
        model=current.digest,
        exact=current.frames + behind <= limits.EXACT_FRAMES,
        bytes=size,
        folders=sorted(path for path, root in load_places(db).roots.items() if root.is_folder),
        skipped=files.count_unreadable(db),
        tagged=keywords.count_tagged(db),
        upgrade="; ".join(gain for gain, applies in gains.items() if applies) or None,
    )
