"""Other duplicate finders, each on every core: python -m benchmarks.peer_tools NAME FOLDER

Each imports only what it needs, since it is timed as a whole process.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path


def czkawka(folder):
    from czkawka import ImageSimilarity

    finder = ImageSimilarity()
    finder.set_directories([folder])
    finder.set_similarity(5)
    return finder.find_similar()


def phash(path):
    import imagehash
    from PIL import Image

    return imagehash.phash(Image.open(path)).hash.ravel()


def pdq(path):
    import numpy as np
    import pdqhash
    from PIL import Image

    return pdqhash.compute(np.asarray(Image.open(path).convert("RGB")))[0]


def by_hash(hash_of, most_bits, folder):
    """Files that are joined by a chain of hashes within so many bits."""
    import numpy as np
    from scipy.sparse.csgraph import connected_components

    paths = np.array(sorted(Path(folder).iterdir()))
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        bits = np.array(list(threads.map(hash_of, paths)), bool)
    count, labels = connected_components((bits[:, None] != bits).sum(axis=2) <= most_bits)
    return [some for label in range(count) if len(some := list(paths[labels == label])) > 1]


FINDERS = {
    "czkawka, similarity 5": czkawka,
    "pHash, 10 bits": partial(by_hash, phash, 10),
    "PDQ, 31 bits": partial(by_hash, pdq, 31),
}

if __name__ == "__main__":
    print(len(FINDERS[sys.argv[1]](sys.argv[2])))
