"""What goes wrong only on Windows or macOS, as far as it shows on any system."""

import os
import subprocess
import sys

import numpy as np
import pytest
import typer.main
from sklearn.mixture import GaussianMixture

from comosearch.bovw.fisher import learn_mixture
from comosearch.bovw.kmeans import kmeans
from comosearch.cli import app
from comosearch.eval import Dataset
from tests.annotate.pictures import write_shapes
from tests.eval.sets import views_of_scenes
from tests.support import como_json, painting, save

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="only Windows does this")

_RUN_AND_LIST_LIBRARIES = """
import sys, uvicorn
from comosearch.cli import app
uvicorn.Server.run = lambda *_: None  # By then it has searched and found duplicates, to warm up.
for command in sys.argv[1:]:
    assert not app(command.split(), standalone_mode=False), command
print(*sorted({"faiss", "sklearn"} & sys.modules.keys()))
"""


def test_faiss_and_scikit_learn_never_share_a_process(tmp_path):
    """On macOS each brings an OpenMP runtime, and two of those crash."""

    def libraries(*commands):
        call = [sys.executable, "-c", _RUN_AND_LIST_LIBRARIES, *commands]
        return subprocess.check_output(call, cwd=tmp_path, text=True).splitlines()[-1]

    views_of_scenes(tmp_path / "set")
    write_shapes(tmp_path / "shapes")
    learning = libraries(
        "annotate train shapes --features hu --out words",
        "annotate eval words shapes --tables shapes",
    )
    searching = libraries(
        "train set --out model",
        "index set --model model",
        "search set/0/0.png",
        "duplicates --similar",
        "annotate apply words",
        "serve --port 0 --no-token",
        "eval folders set",
        "tune set --generations 1 --out tuned.json",
    )
    assert (learning, searching) == ("sklearn", "faiss")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_our_gaussian_mixture_is_that_of_scikit_learn():
    rng = np.random.default_rng(0)
    descriptors = rng.gamma(2, size=(3000, 6)) + 3 * rng.integers(2, size=(3000, 6))
    found = learn_mixture(descriptors, 4, 8, seed=1)
    points = descriptors @ found["axes"][:-1] + found["axes"][-1]
    expected = GaussianMixture(
        8,
        covariance_type="diag",
        reg_covar=0.01,
        max_iter=12,
        means_init=kmeans(points, 8, 1, iterations=10),
        precisions_init=np.tile(2 / (points.var(axis=0) + 0.01), (8, 1)),
        weights_init=np.full(8, 1 / 8),
    ).fit(points)
    np.testing.assert_allclose(found["means"], expected.means_, atol=1e-4)
    np.testing.assert_allclose(found["variances"] + 0.01, expected.covariances_, atol=1e-4)


def test_every_list_of_paths_takes_wildcards():
    commands, lists = [typer.main.get_command(app)], {}
    for command in commands:
        commands += getattr(command, "commands", {}).values()
        lists |= {(command.name, p.name): p.callback for p in command.params if p.nargs == -1}
    assert ("search", "images") in lists
    assert all(lists.values()), lists


@on_windows
def test_wildcards_are_expanded_in_paths_and_not_in_patterns(tmp_path):
    for seed, name in enumerate(["a.gif", "[1] trip/b.gif", "[1] trip/c.jpg", "[1] trip/d.jpg"]):
        save(painting(seed), tmp_path / name)
    [report] = como_json("index", ".", "--exclude", "*.gif", cwd=tmp_path)
    assert report["added"] == 2
    results = como_json("search", "[1] trip\\*.jpg", cwd=tmp_path)
    assert [os.path.basename(result["query"]) for result in results] == ["c.jpg", "d.jpg"]


@on_windows
def test_a_set_may_reach_onto_another_drive():
    dataset = Dataset("folders", r"C:\set", [r"c:\set\a\1.jpg", r"D:\b\2.jpg"], {})
    assert dataset.names == [r"a\1.jpg", r"D:\b\2.jpg"]
