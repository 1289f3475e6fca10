import os
import shutil
import subprocess
import sys

import pytest

from comosearch import Index
from tests.support import ROOT, como_json, painting, save

MODULES = {
    "constants": "STEP = 1",
    "callee": """
from comosearch.common.jit import kernel
from comosearch.constants import STEP
@kernel
def after(x):
    return x + STEP""",
    "caller": """
from comosearch import callee
from comosearch.common.jit import kernel
@kernel
def doubled(x):
    return 2 * callee.after(x)""",
}


@pytest.fixture
def package(tmp_path):
    """An installation whose kernels are the small ones above."""
    folder = tmp_path / "comosearch"
    unwanted = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "src/comosearch/common", folder / "common", ignore=unwanted)
    for name, text in (MODULES | {"__init__": ""}).items():
        (folder / f"{name}.py").write_text(text)
    return folder


def run(package, before=""):
    """The kernel's answer, and whether it came from the cache."""
    code = f"{before}\nfrom comosearch.caller import doubled\n"
    code += "print(doubled(3), len(doubled.stats.cache_hits))"
    environment = os.environ | {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": ""}
    printed = subprocess.check_output([sys.executable, "-Bc", code], env=environment)
    answer, hits = map(int, printed.split())
    return answer, bool(hits)


def test_a_change_to_anything_that_a_kernel_imports_is_noticed(package):
    assert run(package) == (8, False)
    files = len(os.listdir(package / "__pycache__"))
    (package / "unrelated.py").write_text("")
    assert run(package) == (8, True)
    (package / "constants.py").write_text("STEP = 2")
    assert run(package) == (10, False)
    assert len(os.listdir(package / "__pycache__")) == files


def test_a_damaged_file_is_a_miss_and_is_mended(package):
    run(package)
    [index], [code] = package.glob("*/callee*.nbi"), package.glob("*/caller*.nbc")
    index.write_bytes(b"")
    content = code.read_bytes()
    code.write_bytes(content[:200] + bytes(500) + content[700:])
    assert [run(package), run(package)] == [(8, False), (8, True)]


def test_a_full_disk_and_a_later_numba_do_not_stop_a_run(package):
    full = "import os\ndef refuse(*_): raise OSError(28, 'No space')\nos.replace = refuse"
    assert run(package, full) == (8, False)
    later = "import numba; numba.version_info = numba.version_info._replace(short=(9, 0))"
    assert [run(package, later), run(package, later)] == [(8, False), (8, True)]


def test_the_helper_compiles_kernels_for_the_very_types_that_a_search_needs(tmp_path):
    cold = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}}
    with Index(tmp_path / "index") as index:
        index.add(save(painting(0), tmp_path / "photo.png"))
    subprocess.run([sys.executable, "-m", "comosearch.cli.compiling"], check=True, **cold)
    ahead = {file.name.partition("__v")[0] for file in tmp_path.glob("cache/*/*.nbc")}
    assert {"sweep._sweep", "verification._verify"} <= ahead
    query = save(painting(0), tmp_path / "query.jpg")
    [answer] = como_json("search", query, "--index", index.folder, **cold)
    assert answer["hits"][0]["confirmed"]
    assert not list(tmp_path.glob("cache/*/*.2.nbc"))  # A kernel's second version.
