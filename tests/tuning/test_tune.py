import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from comosearch import ComoError, Index, Model, Parameters, describe, load_image, train
from comosearch.como.codes import shares
from comosearch.eval import evaluate, features, load_dataset
from comosearch.eval.statistics import Difference
from comosearch.tuning import split_by_group, tune
from comosearch.tuning.fitness import MeanAveragePrecision
from tests.eval.sets import published_sets, without_matplotlib
from tests.support import como, como_json, painting, run_examples, save

SHORT = {"generations": 6}


def global_map(dataset, parameters, paths=None):
    result = evaluate(dataset, train(dataset.images[0], preset="global", parameters=parameters))
    chosen = [paths is None or dataset.images[query] in paths for query in result.rankings]
    return result.by_query["map"][chosen].mean()


@pytest.fixture(scope="module")
def tuning(dataset):
    return tune(dataset, **SHORT)


@pytest.mark.parametrize("options", [{}, {"fitness": "paper"}, {"encoding": "log"}])
def test_before_and_after_are_a_real_indexs_map_on_the_held_out_queries(dataset, options):
    found, held_out = tune(dataset, **SHORT, **options), split_by_group(dataset).held_out
    assert found.before.mean == pytest.approx(global_map(dataset, None, held_out))
    assert found.after.mean == pytest.approx(global_map(dataset, found.parameters, held_out))
    assert found.gain.low <= found.after.mean - found.before.mean <= found.gain.high
    assert found.search.best == sorted(found.search.best)
    assert len(found.parameters.to_dict()) == (4 if options else 5)


def test_the_default_fitness_is_the_real_descriptors_map(dataset, tuning):
    expected = global_map(split_by_group(dataset).seen, tuning.parameters)
    assert tuning.search.best[-1] == pytest.approx(expected)


def test_higher_moments_decide_the_classes(dataset, tuning):
    rgb, centres = load_image(dataset.images[0]), tuning.parameters.texture_centres
    for moment in (2, 3, 5):
        moved = replace(tuning.parameters, texture_centres=centres + 0.3 * np.eye(7)[moment])
        assert (describe(rgb, moved) != describe(rgb, tuning.parameters)).any()


def test_held_out_images_have_no_say(dataset, tuning, tmp_path):
    folder = shutil.copytree(dataset.folder, tmp_path / "set")
    for number, path in enumerate(sorted(split_by_group(dataset).held_out)):
        save(painting(100 + number, (90, 90)), folder / dataset.names[dataset.images.index(path)])
    other = tune(load_dataset("folders", folder), **SHORT)
    assert other.parameters == tuning.parameters
    assert other.after != tuning.after


def test_a_seed_repeats_and_each_image_is_decoded_once(dataset, tuning, monkeypatch):
    decoded, load = [], features.load_picture
    monkeypatch.setattr(
        features, "load_picture", lambda p, s, region: decoded.append(p) or load(p, s)
    )
    assert tune(dataset, **SHORT) == tuning
    assert sorted(decoded) == dataset.images
    assert tune(dataset, seed=1, **SHORT).parameters != tuning.parameters


def test_it_stops_when_the_best_no_longer_improves(dataset):
    best = tune(dataset, fitness="paper", patience=3).search.best
    assert best[-1] == best[-4]
    assert all(best[at] > best[at - 3] for at in range(3, len(best) - 1))


def test_an_interrupted_run_resumes_to_the_same_result(dataset, tuning, tmp_path):
    def interrupt(task, done, total):
        if task == f"Tuning, best MAP {tuning.search.best[3]:.4f}" and done == 3:
            raise KeyboardInterrupt

    out, checkpoint = tmp_path / "p.json", tmp_path / "p.json.checkpoint"
    with pytest.raises(KeyboardInterrupt):
        tune(dataset, checkpoint=checkpoint, progress=interrupt, **SHORT)
    with pytest.raises(ComoError, match="other images or options"):
        tune(dataset, checkpoint=checkpoint, encoding="log")

    [found] = como_json("tune", dataset.folder, "--out", out, "--generations", 6)
    assert found["resumed_at"] == 3
    assert (found["before"], found["after"]) == (tuning.before.mean, tuning.after.mean)
    assert found["best_by_generation"] == tuning.search.best
    assert Parameters.load(out) == tuning.parameters
    assert tuning.verdict in json.loads(out.read_text())["note"]
    assert "<svg" in (tmp_path / "p.fitness.svg").read_text()
    assert not checkpoint.exists()


@pytest.mark.parametrize(
    ("gain", "words"),
    [
        (Difference(0.05, 0.01, 0.09, 0.01), "Tuning helped"),
        (Difference(0.02, -0.01, 0.05, 0.2), "Tuning did not clearly help"),
        (Difference(0, 0, 0, 1), "Tuning did not help"),
        (Difference(-0.05, -0.09, -0.01, 0.01), "Tuning did not help"),
    ],
)
def test_the_verdict_is_plain(tuning, gain, words):
    assert replace(tuning, gain=gain).verdict.startswith(words)


def test_tuned_parameters_reach_a_real_index(dataset, tuning, tmp_path):
    tuning.save(file := tmp_path / "p.json")
    options = ("--preset", "paper", "--words", 32, "--parameters", file)
    como("train", dataset.folder, *options, "--out", tmp_path / "model")
    with Index(tmp_path / "index", model=tmp_path / "model") as index:
        index.add(dataset.folder)
        assert index.model.parameters == tuning.parameters != Model.shipped("paper").parameters
        assert index.search(dataset.images[7])[0].path == dataset.images[7]


def test_broken_tiny_and_flat_pictures_and_no_matplotlib_cost_no_run(dataset, tmp_path):
    folder = shutil.copytree(dataset.folder, tmp_path / "set")
    (folder / "3/0.png").write_bytes(b"broken")
    for scene in (4, 5, 6, 7, 8, 9):
        save(np.zeros((1, 1, 3), np.uint8), folder / f"{scene}/tiny.png")
        save(np.full((90, 300, 3), 200, np.uint8), folder / f"{scene}/flat.png")
    options = ("--fitness", "paper", "--generations", 2, "--out", tmp_path / "p.json")
    run = como("tune", folder, *options, env=without_matplotlib(tmp_path))
    assert "0.png" in run.stderr
    assert "'plots' extra" in run.stderr
    assert "held-out MAP" in run.stdout
    assert Parameters.load(tmp_path / "p.json") != Parameters.published()


def test_a_set_with_no_texture_is_refused(tmp_path):
    for number in range(8):
        save(np.full((50, 50, 3), 9 * number, np.uint8), tmp_path / f"{number // 2}/{number}.png")
    with pytest.raises(ComoError, match="with texture"):
        tune(load_dataset("folders", tmp_path))


def test_outputs_never_replace_a_picture(dataset, tmp_path):
    picture = dataset.images[0]
    for options in (["--out", picture], ["--out", tmp_path / "p.json", "--plot", picture]):
        assert "would be overwritten" in como("tune", dataset.folder, *options, status=1).stderr


def test_tuning_on_ucid_carries_over_to_ukbench(shared_data):
    tuned = tune(load_dataset("ucid", shared_data / "ucid"), generations=3).parameters
    ukbench = load_dataset("ukbench", shared_data / "ukbench")
    pictures = map(load_image, ukbench.images)
    codes = np.array([[describe(rgb), describe(rgb, tuned)] for rgb in pictures])
    before, after = map(MeanAveragePrecision(ukbench), shares(codes.swapaxes(0, 1)))
    assert after > before + 0.02


def test_the_examples_in_the_docs_run(tmp_path):
    assert run_examples("tuning.md", published_sets(tmp_path)) >= 3
