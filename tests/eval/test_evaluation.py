import shutil

import numpy as np
import pytest
import pytrec_eval

from comosearch import Index, Model
from comosearch.eval import evaluate, load_dataset
from tests.eval.sets import published_sets
from tests.support import como, como_json, painting, run_examples, save

GLOBAL = ("--preset", "global")


def test_rankings_are_a_users_searches_without_the_query(result, scenes, tmp_path):
    paths = result.dataset.images
    with Index(tmp_path / "index", model=result.model) as index:
        index.add(scenes)
        for query in (0, 9):
            hits = [hit.path for hit in index.search(paths[query], 99) if hit.path != paths[query]]
            assert [paths[image] for image in result.rankings[query].images] == hits


def test_trec_eval_gets_the_same_figures_from_the_files(scenes, tmp_path):
    folder = shutil.copytree(scenes, tmp_path / "set")
    for name in ("0/a copy.png", "1/é 100%.png"):  # Ties, and names that would split a line.
        shutil.copy(folder / "0/0.png", folder / name)
    [found] = como_json("eval", "folders", folder, *GLOBAL, "--trec", tmp_path / "run")
    with open(tmp_path / "run") as run, open(tmp_path / "run.qrels") as qrels:
        evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(qrels), {"map", "P"})
        queries = evaluator.evaluate(pytrec_eval.parse_run(run)).values()
    assert found["images"] == found["queries"] == len(queries) == 26
    assert 0.3 < found["map"] < found["lire_map"] < 1
    for ours, theirs in {"map": "map", "precision_at_5": "P_5", "precision_at_20": "P_20"}.items():
        assert found[ours] == pytest.approx(np.mean([query[theirs] for query in queries]))


@pytest.mark.parametrize(
    ("kind", "name", "queries"),
    [
        ("ukbench", "ukbench{2:05}.png", 12),
        ("holidays", "100{0}0{1}.png", 3),
        ("wang", "{0}0{1}.png", 12),
    ],
)
def test_each_layout_runs_end_to_end(tmp_path, kind, name, queries):
    for scene, view in np.ndindex(3, 4):
        shifted = painting(scene).crop((view, view, 300 + view, 220 + view))
        save(shifted, tmp_path / name.format(scene, view, 4 * scene + view))
    summary = evaluate(load_dataset(kind, tmp_path), Model.shipped("paper")).summary()
    assert (summary["images"], summary["queries"]) == (12, queries)
    assert summary["map"] == 1
    assert summary.get("ns_score") == (4 if kind == "ukbench" else None)


def test_an_unreadable_image_costs_only_its_own_group(tmp_path):
    folder = published_sets(tmp_path) / "ukbench"
    (folder / "full/ukbench00001.jpg").write_bytes(b"not a picture")
    run = como("eval", "ukbench", folder, *GLOBAL)
    assert "23 images, 20 as queries" in run.stdout
    assert "N-S score" in run.stdout
    assert "Skipped" in run.stderr
    assert "some of its matches are missing or unreadable: 3" in run.stderr


def test_depth_cuts_the_rankings(result):
    shallow = evaluate(result.dataset, result.model, depth=2)
    np.testing.assert_array_equal(shallow.rankings[5].images, result.rankings[5].images[:2])
    assert shallow.summary()["map"] < result.summary()["map"]


def test_outputs_never_replace_a_picture(scenes):
    picture = scenes / "0/0.png"
    before = picture.read_bytes()
    for option in ("--trec", "--report"):
        assert str(picture) in como("eval", "folders", scenes, option, picture, status=1).stderr
    assert picture.read_bytes() == before


def test_a_model_file_cannot_also_be_trained(scenes):
    assert "--model" in como("eval", "wang", scenes, "--model", "m", "--train", status=2).stderr


def test_global_como_on_the_real_ucid(shared_data):
    summary = evaluate(
        load_dataset("ucid", shared_data / "ucid"), Model.shipped("global")
    ).summary()
    assert summary["map"] == pytest.approx(0.534, abs=0.005)


def test_the_examples_in_the_docs_run(tmp_path):
    assert run_examples("evaluation.md", published_sets(tmp_path)) >= 3
