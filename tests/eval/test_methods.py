import shutil

import numpy as np
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score
from sklearn.metrics.pairwise import cosine_similarity

from comosearch import ComoError
from comosearch.eval import compare_methods, evaluate_run, evaluate_vectors, load_dataset
from tests.eval.test_report import Page, rows_of
from tests.support import como, como_json

LABELS = np.arange(24) // 4
VECTORS = np.random.default_rng(0).normal(np.eye(6)[LABELS], 0.5) * np.arange(1, 25)[:, None]


def test_vectors_are_compared_by_cosine_in_any_order(result, tmp_path):
    cosines, others = cosine_similarity(VECTORS), ~np.eye(24, dtype=bool)
    expected = [
        average_precision_score(LABELS[others[q]] == LABELS[q], cosines[q, others[q]])
        for q in range(24)
    ]
    np.savez(tmp_path / "v.npz", names=result.dataset.images[::-1], vectors=VECTORS[::-1])
    for source in (VECTORS, tmp_path / "v.npz"):
        found = evaluate_vectors(result.dataset, source)
        np.testing.assert_allclose(found.by_query["map"], expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda n, v: {"names": n[1:], "vectors": v[1:]}, "no vector for 1 picture"),
        (lambda n, v: {"names": n, "vectors": v.T}, "shape \\(6, 24\\)"),
        (lambda n, v: {"names": n, "vectors": v * np.nan}, "not finite"),
        (lambda n, v: {"names": [n[1], *n[1:]], "vectors": v}, "two different vectors"),
        (lambda n, v: {"names": np.array(n, object), "vectors": v}, "no Python objects"),
        (lambda n, v: {"files": n, "vectors": v}, "must hold the arrays"),
    ],
)
def test_vectors_that_do_not_fit_are_refused(result, tmp_path, change, message):
    np.savez(tmp_path / "v.npz", **change(result.dataset.names, VECTORS))
    with pytest.raises(ComoError, match=message):
        evaluate_vectors(result.dataset, tmp_path / "v.npz")


@given(seed=st.integers(0, 2**31))
def test_a_run_scores_as_in_trec_eval(result, tmp_path_factory, seed):
    """With ties, shuffled lines, short lists, absent queries and pictures that the set lacks."""
    rng, names = np.random.default_rng(seed), [n.replace("\\", "/") for n in result.dataset.names]
    run = {
        query: {
            str(hit): float(rng.integers(-3, 3))
            for hit in rng.permutation([*names, "x.png", "y.png"])[: rng.integers(2, 27)]
            if hit != query
        }
        for query in names[1:]
    }
    lines = [f"{q} Q0 {hit} 0 {s} t\n" for q, hits in run.items() for hit, s in hits.items()]
    (file := tmp_path_factory.mktemp("run") / "run").write_text("".join(rng.permutation(lines)))
    truth = {names[q]: {names[m]: 1 for m in found} for q, found in result.dataset.matches.items()}
    expected = pytrec_eval.RelevanceEvaluator(truth, {"map"}).evaluate(run)
    found = evaluate_run(result.dataset, file)
    assert found.by_query["map"] == pytest.approx([0, *(expected[q]["map"] for q in names[1:])])
    assert "1 are not in the run" in found.summary()["notes"][-1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0/0.png Q0 0/1.png 1 0.5 t\n0/0.png Q0 0/1 2 0.4 t\n", "twice"),
        ("0/0.png Q0 0/1.png 1 nan t\n", "line 1: expected"),
        ("0/0.png 0 0/1.png 1\n", "line 1: expected"),
        ("401 Q0 0/1.png 1 0.5 t\n", "none of the set's queries"),
    ],
)
def test_a_run_that_does_not_fit_is_refused(result, tmp_path, content, message):
    (tmp_path / "run").write_text(content)
    with pytest.raises(ComoError, match=message):
        evaluate_run(result.dataset, tmp_path / "run")


def test_our_own_run_comes_back_with_the_same_figures(result, scenes, tmp_path):
    result.write_trec(tmp_path / "run")
    [found] = como_json("eval", "folders", scenes, "--run", tmp_path / "run")
    assert (found["map"], found["method"], found["preset"]) == (
        result.summary()["map"],
        "run",
        None,
    )


def test_a_report_has_the_method_beside_ours_on_the_same_pictures(result, scenes, tmp_path):
    folder = shutil.copytree(scenes, tmp_path / "set")
    (folder / "0/0.png").write_bytes(b"broken")
    np.savez(file := tmp_path / "=mine.npz", names=result.dataset.names, vectors=VECTORS)
    options = ("--preset", "global", "--compare", "none", "--report", tmp_path / "report")
    assert (
        "=mine.npz: 23 images"
        in como("eval", "folders", folder, "--vectors", file, *options).stdout
    )
    headline, ours, mine = rows_of(tmp_path / "report/summary.csv")
    assert (ours["configuration"], mine["configuration"]) == ("global", "'=mine.npz")
    assert float(mine["map_difference"]) == pytest.approx(
        float(mine["map"]) - float(ours["map"]), abs=1e-5
    )
    assert float(mine["map_low"]) < float(mine["map"]) < float(mine["map_high"])
    assert 0 < float(mine["p"]) <= 1
    alone = evaluate_vectors(load_dataset("folders", folder), VECTORS[1:], result.dataset.names[1:])
    assert mine["map"] == headline["map"] == f"{alone.summary()['map']:.6f}"
    assert Page(tmp_path / "report/report.html").text.count("Query, AP") == 2 * 5
    with pytest.raises(ComoError, match="same images and queries"):
        compare_methods(result, alone)
