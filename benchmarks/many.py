"""`Index.search_many` against a loop of searches.

python -m benchmarks.many DATA
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import print_headings, print_row, sample_files, unindexed
from comosearch import Index


def seconds(work, queries):
    started = time.perf_counter()
    work(queries)
    return time.perf_counter() - started


def main(data):
    files = list(map(unindexed, sample_files(data)))
    with TemporaryDirectory() as folder, Index(folder) as index:
        index.add(Path(data, "ukbench"))
        ways = (lambda queries: [index.search(query) for query in queries], index.search_many)
        print_headings("100 queries", "A loop", "`search_many`", "Times as fast")
        for name, queries in {"New pictures": files, "Entries": index.entries()[::10]}.items():
            passes = [[seconds(way, queries) for way in ways] for _ in range(3)]
            loop, many = map(min, zip(*passes, strict=True))
            print_row(name, f"{loop:.2f} s", f"{many:.2f} s", f"{loop / many:.2f}")


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
