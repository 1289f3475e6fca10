import os
import shutil
import sys

import numpy as np
import psutil
import pytest
from PIL import Image

from benchmarks.measure import run_process
from comosearch import Index
from tests.support import COMO, needs_posix, painting, save

MANY_THREADS = "import sys, comosearch; comosearch.Index().add(sys.argv[1], threads=16)"


@needs_posix
def test_a_200_megapixel_jpeg_indexes_in_under_a_gigabyte(tmp_path):
    path = save(painting(0).resize((16320, 12240), Image.Resampling.NEAREST), tmp_path / "a.jpg")
    assert run_process(*COMO, "index", path)[1] < 0.6e9
    with Index() as index:
        [hit] = index.search(painting(0), min_score=0.9)
    np.testing.assert_allclose(hit.box, (0, 0, 16320, 12240), atol=40)


@needs_posix
def test_memory_is_bounded_when_every_thread_meets_a_huge_png(tmp_path):
    first = save(Image.new("RGBA", (9000, 9000), "red"), tmp_path / "big/0.png", compress_level=1)
    for number in range(1, 6):
        shutil.copy(first, first.with_stem(str(number)))
    # Six at once would take 1.9 GB.
    assert run_process(COMO[0], "-c", MANY_THREADS, first.parent, env=os.environ)[1] < 1e9
    with Index() as index:
        assert len(index) == 6


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's count of bytes read")
@pytest.mark.parametrize("name", ["photo.jpg", "photo.png", "photo.tif", "panorama.jpg"])
def test_indexing_reads_a_file_once(tmp_path, name):
    shape = (500, 4000, 3) if name == "panorama.jpg" else (1200, 1600, 3)
    noise = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    with Index(tmp_path / "index") as index:
        index.add(save(noise[1:], tmp_path / "first" / name))  # All else is read now.
        file, counters = save(noise, tmp_path / "second" / name), psutil.Process().io_counters
        before = counters().read_chars
        index.add(file)
        read = counters().read_chars - before
    cache = sum(each.stat().st_size for each in index.folder.glob("*.faiss"))
    assert 1 <= read / file.stat().st_size < 1.5 + cache / file.stat().st_size
