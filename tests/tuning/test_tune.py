import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from comosearch import ComoError, Index, Model, Parameters, describe, load_image, train
from comosearch.common.work import no_progress
from comosearch.como.codes import shares
from comosearch.eval import evaluate, features, load_dataset
from comosearch.eval.statistics import Difference
from comosearch.tuning import split_by_group, tune
from comosearch.tuning.fitness import MeanAveragePrecision
from comosearch.tuning.landscape import Bags
from comosearch.tuning.pictures import measure_part
from comosearch.tuning.split import only_images
from comosearch.tuning.views import Views
from tests.eval.sets import published_sets, views_of_scenes, without_matplotlib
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
    seen, _, unseen = split_by_group(dataset)
    chosen = tuning.search.chosen_generation
    assert tuning.search.best[chosen] == pytest.approx(global_map(seen, tuning.parameters))
    both = only_images(dataset, {*seen.images, *unseen.images})
    expected = global_map(both, tuning.parameters, unseen.images)
    assert (
        tuning.search.validation[chosen] == max(tuning.search.validation) == pytest.approx(expected)
    )


def test_any_photos_tune_by_their_views(tmp_path):
    for number in range(12):
        save(painting(number, (120, 90)), tmp_path / f"photos/{number % 2}/holiday {number}.png")
    (tmp_path / "photos/broken.jpg").write_bytes(b"broken")
    save(np.zeros((1, 1, 3), np.uint8), tmp_path / "photos/dot.png")
    options = ("--views", "--generations", 2, "--out", tmp_path / "p.json")
    [found] = como_json("tune", tmp_path / "photos", *options)
    assert (found["set"], found["images"], len(found["skipped"])) == ("views", 13 * 3, 1)
    assert found["held_out_queries"] == 3 * found["held_out_groups"]
    assert 0.2 < found["after"] < 1  # Views are neither unrelated nor mere copies.
    again = tune(tmp_path / "photos", views=True, generations=2)
    assert Parameters.load(tmp_path / "p.json") == again.parameters


def test_views_widen_a_labelled_set_whose_own_queries_still_judge(dataset, tuning):
    found = tune(dataset, views=True, generations=1)
    assert found.facts["seen_queries"] == 3 * tuning.facts["seen_queries"]
    assert found.before == tuning.before
    assert found.parameters != tuning.parameters


def test_the_bag_of_words_is_a_fitness(tmp_path):
    dataset = load_dataset("folders", views_of_scenes(tmp_path, scenes=6, views=3))
    found = tune(dataset, fitness="words", generations=1)
    assert found.method == "CoMo words"
    assert found.before != tune(dataset, generations=1).before

    seen = measure_part(dataset, Views(1, 0), "words", balanced=True, progress=no_progress)
    bags = Bags(seen, None, "balanced", 0)
    model = bags.model(bags.parameters(bags.encoding.first))
    assert model.settings["extractors"] == Model.shipped("paper").settings["extractors"]
    assert bags.fitness(bags.encoding.first) == pytest.approx(
        evaluate(dataset, model).summary()["map"]
    )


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


def test_a_seed_repeats_and_generations_decode_nothing(dataset, tuning, monkeypatch):
    decoded, load = [], features.load_picture
    monkeypatch.setattr(
        features, "load_picture", lambda p, s, region: decoded.append(p) or load(p, s)
    )
    assert tune(dataset, **SHORT) == tuning
    assert sorted(decoded) == sorted(
        [*dataset.images, *set(dataset.images) - split_by_group(dataset).held_out]
    )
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
    options = ("--preset", "paper", "--words", 256, "--parameters", file)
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
