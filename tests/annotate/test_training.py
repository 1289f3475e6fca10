import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from comosearch.annotate import Annotator, evaluate, train
from comosearch.annotate.choices import Classifier, Combination
from comosearch.common.archive import read_archive, write_archive
from comosearch.common.errors import InputError
from tests.annotate.pictures import LAND, SHAPES, landscape, shape, write_landscapes, write_shapes
from tests.support import painting, photo, save

QUICK = {"features": ["histogram"], "classifier": "nearest", "combination": "concatenate"}


def words(labels):
    return {label.keyword for label in labels}


def test_shapes_are_learned_whatever_their_colour(shapes):
    annotator = Annotator.load(shapes / "model")
    assert annotator.segmenter.subject == "object"
    assert evaluate(annotator, shapes / "test").confusion == (4 * np.eye(3)).tolist()


def test_label_maps_teach_regions(landscapes):
    annotator = Annotator.load(landscapes / "model")
    result = evaluate(annotator, landscapes / "test")
    assert (result.accuracy, result.regions) == (1, 12)
    assert result.pixel_accuracy > 0.95
    labels = {label.keyword: label for label in annotator.annotate(landscape(50)[0])}
    assert labels.keys() == LAND.keys()
    assert max(y for outline in labels["sky"].outlines for _, y in outline) < 0.52


def test_pictures_with_no_object_are_learned_whole(tmp_path):
    for seed in range(4):
        save(painting(seed, (96, 72)), tmp_path / "art" / f"{seed}.png")
        save(landscape(seed)[0], tmp_path / "land" / f"{seed}.png")
    annotator = train(tmp_path, **QUICK).annotator
    assert annotator.segmenter.subject == "picture"
    assert words(annotator.annotate(landscape(2)[0])) == {"land"}


def test_supplied_regions_replace_the_models_own(shapes, landscapes):
    rgb, labels = landscape(50)
    assert words(Annotator.load(landscapes / "model").annotate(rgb, labels == 2)) == {"grass"}
    annotator = train(shapes / "train", masks=shapes / "masks", features=["outline"]).annotator
    assert words(annotator.annotate(shape("disc", 1)[0], shape("square", 1)[1])) == {"square"}


def test_the_unfamiliar_gets_no_keyword(shapes, landscapes):
    assert Annotator.load(shapes / "model").annotate(photo("astronaut.png")) == []
    rgb = landscape(50)[0]
    rgb[40:] = (255, 0, 255)
    assert words(Annotator.load(landscapes / "model").annotate(rgb)) <= {"sky"}


def test_what_label_maps_leave_out_gets_no_keyword(tmp_path):
    def with_a_rock(seed):
        rgb, labels = landscape(seed)
        rgb[55:80, 10:45], labels[55:80, 10:45] = (135, 125, 105), 0
        return rgb, labels

    folder = write_landscapes(tmp_path / "train")
    for seed in range(8):
        for part, pixels in zip(("images", "labels"), with_a_rock(seed), strict=True):
            save(pixels, folder / part / f"{seed}.png")
    annotator = train(folder, features=["energies"], classifier="ridge").annotator
    rgb, labels = with_a_rock(3)
    everything_in_reach = annotator.novelty | {"reach": annotator.novelty["reach"] + 1e9}
    painted, _ = replace(annotator, novelty=everything_in_reach).paint(rgb)
    assert (painted == labels).mean() > 0.95
    assert not painted[60:75, 15:40].any()


def test_a_large_photo_gets_the_same_keywords(shapes):
    large = Image.fromarray(shape("triangle", 70)[0]).resize((3072, 3072), Image.Resampling.NEAREST)
    assert words(Annotator.load(shapes / "model").annotate(large)) == {"triangle"}


@pytest.mark.parametrize("combination", Combination)
@pytest.mark.parametrize("classifier", Classifier)
def test_every_classifier_survives_its_file(shapes, tmp_path, classifier, combination):
    options = {"classifier": classifier, "combination": combination}
    annotator = train(shapes / "train", features=["hog:2", "zernike:6"], **options).annotator
    annotator.save(tmp_path / "model")
    rgb = shape("square", 1)[0]
    assert words(annotator.annotate(rgb)) == {"square"}
    assert Annotator.load(tmp_path / "model").annotate(rgb) == annotator.annotate(rgb)


def test_training_repeats_exactly(landscapes, tmp_path):
    train(landscapes / "train").annotator.save(tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == (landscapes / "model").read_bytes()


def test_a_model_of_format_1_still_gives_the_same_answers():
    """The file uses every feature, and was trained on `write_shapes` with seeds 0 and 1."""
    annotator = Annotator.load(Path(__file__).with_name("format-1.model"))
    found = [annotator.annotate(shape(keyword, 40)[0])[0] for keyword in SHAPES]
    assert [label.keyword for label in found] == list(SHAPES)
    assert [label.confidence for label in found] == pytest.approx(
        [0.3931, 0.5411, 0.4763], abs=0.003
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 99}, "later release"), ({"kind": 0}, "not a model"), ({"view": {}}, "damaged")],
)
def test_other_files_are_refused(shapes, tmp_path, change, message):
    settings, arrays = read_archive(shapes / "model")
    with open(tmp_path / "model", "wb") as file:
        write_archive(file, settings | change, arrays)
    with pytest.raises(InputError, match=message):
        Annotator.load(tmp_path / "model")


def test_one_example_of_each_keyword_is_enough(tmp_path):
    result = train(write_shapes(tmp_path / "train", [0]))
    assert result.trials[0].accuracy is None
    assert words(result.annotator.annotate(shape("disc", 0)[0])) == {"disc"}


def test_one_keyword_or_an_empty_one_is_explained(tmp_path):
    folder = write_shapes(tmp_path / "train", [0, 1], ["disc"])
    with pytest.raises(
        InputError, match=r"at least two keywords.*only 'disc'.*--features semantic"
    ):
        train(folder)
    (folder / "cube").mkdir()
    with pytest.raises(InputError, match="'cube' has no examples"):
        train(folder)


def test_clutter_and_damaged_pictures_are_left_out(tmp_path):
    folder = write_shapes(tmp_path / "train", [0, 1])
    for name in (".git", "__MACOSX"):
        (folder / name).mkdir()
    (folder / "disc" / "cut.jpg").write_bytes(b"\xff\xd8")
    result = train(folder, **QUICK)
    assert (result.annotator.keywords, result.images) == (list(SHAPES), 6)
    assert [Path(problem.path).name for problem in result.skipped] == ["cut.jpg"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda map, _: save(np.ones((9, 7), "u1"), map), r"0\.png is 7 × 9 .* 120 × 90"),
        (lambda map, _: save(np.full((90, 120), 9, "u1"), map), "value 9"),
        (lambda map, _: save(landscape(0)[0], map), "in colour"),
        (lambda map, _: map.unlink(), "no mask or label map"),
        (lambda _, classes: classes.unlink(), "no classes.txt"),
        (lambda _, classes: classes.write_text("sky\ngrass"), "line 1"),
        (lambda _, classes: classes.write_text("1 a\n1 b"), "already stands for"),
        (lambda _, classes: classes.write_text("1 a\n2 b\n3 c\n4 d"), "'d' has no examples"),
        (lambda _, classes: classes.write_text("1 a", "utf-16"), "UTF-8"),
    ],
)
def test_faulty_label_maps_are_explained(tmp_path, spoil, message):
    folder = write_landscapes(tmp_path / "train", [0, 1])
    spoil(folder / "labels" / "0.png", tmp_path / "classes.txt")
    with pytest.raises(InputError, match=message):
        train(folder, **QUICK)


@pytest.mark.parametrize("mode", ["P", "I;16", "RGB", "RGBA"])
def test_files_as_people_save_them_give_the_same_result(landscapes, tmp_path, mode):
    folder = shutil.copytree(landscapes / "test", tmp_path / "test")
    text = '\ufeff# Classes\r\n0 void\r\n3,"Road"\r\n\r\n1\tSKY \r\n2: grass'
    (folder / "classes.txt").write_bytes(text.encode())
    for path in (folder / "labels").iterdir():
        image = Image.open(path).convert(mode)
        if mode == "P":
            image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0])
        image.save(path)
    annotator = Annotator.load(landscapes / "model")
    assert evaluate(annotator, folder) == evaluate(annotator, landscapes / "test")


def test_a_keyword_that_the_model_lacks_is_named(shapes, landscapes):
    with pytest.raises(InputError, match="has not learned the keyword 'disc'"):
        evaluate(Annotator.load(landscapes / "model"), shapes / "test")


def test_real_scenes_reach_their_targets(shared_data, tmp_path):
    features = ["palette", "patterns", "gradients", "energies", "position", "surroundings"]
    options = {"classifier": "ridge", "combination": "concatenate"}
    annotator = train(shared_data / "scenes/train", features=features, **options).annotator
    for path in sorted((shared_data / "ukbench").glob("*.jpg"))[2::10]:
        shutil.copy(path, tmp_path)
    result = evaluate(annotator, shared_data / "scenes/test", unrelated=tmp_path)
    assert result.unrelated_tagged <= 0.3
    assert result.accuracy >= 0.933
    assert result.pixel_accuracy > 0.82
