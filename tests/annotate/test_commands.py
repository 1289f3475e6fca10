from pathlib import Path

import numpy as np
from PIL import Image

from tests.annotate.pictures import LAND, SHAPES, landscape, shape, write_shapes
from tests.support import como, como_json, save


def names(hits):
    return {Path(hit["path"]).name for hit in hits}


def test_train_then_eval_with_a_plot(tmp_path):
    folder, model, plot = write_shapes(tmp_path / "train"), tmp_path / "model", tmp_path / "c.png"
    (folder / "disc").rename(folder / "$\\oops{$ disc")
    options = ("--features", "hog:3,hu", "--classifier", "svm-one", "--combine", "vote")
    (trained,) = como_json("annotate", "train", folder, "--out", model, *options)
    assert trained["keywords"] == ["$\\oops{$ disc", "square", "triangle"]
    assert (trained["features"], trained["classifier"]) == (["hog:3", "hu"], "svm-one")
    (result,) = como_json("annotate", "eval", model, folder, "--plot", plot)
    assert (result["accuracy"], result["confusion"]) == (1, (6 * np.eye(3)).tolist())
    assert Image.open(plot).width > 500


def test_eval_gives_the_papers_tables_and_the_noise(landscapes, shapes):
    arguments = (landscapes / "model", landscapes / "test", "--tables", landscapes / "train")
    lines = como("annotate", "eval", *arguments, "--unrelated", shapes / "test").stdout.splitlines()
    assert "Noise     0.0% of 12 unrelated pictures get a keyword" in lines
    assert any(line.startswith("Pixels") for line in lines)
    for name in ("hu", "zernike", "legendre", "histogram", "haralick", "concatenate", "vote"):
        accuracies, times = (line for line in lines if line.startswith(f"{name} "))
        assert accuracies.count("%") == times.count("/") == 5


def test_apply_prints_and_draws_but_spares_pictures(landscapes, tmp_path):
    paths = [save(landscape(50)[0], tmp_path / part / "view.png") for part in "ab"]
    arguments = ("annotate", "apply", landscapes / "model", *paths, "--draw", tmp_path / "out")
    results = como_json(*arguments)
    assert [result["path"] for result in results] == list(map(str, paths))
    assert set(results[0]["keywords"]) == results[0]["confidences"].keys() == LAND.keys()
    drawings = sorted((tmp_path / "out").iterdir())
    assert [Image.open(path).size for path in drawings] == [(960, 720)] * 2
    assert "sky" in como(*arguments).stdout
    own = save(landscape(1)[0], drawings[0]).read_bytes()
    assert "--force" in como(*arguments, status=1).stderr
    assert drawings[0].read_bytes() == own


def test_a_tagged_index_is_searched_by_word(shapes, tmp_path):
    photos, model = tmp_path / "photos", shapes / "model"
    for number, keyword in enumerate(SHAPES):
        save(shape(keyword, 30 + number)[0], photos / f"{keyword}.png")
    como("index", photos)
    assert "3 tagged" in como("annotate", "apply", model).stdout

    (photos / "disc.png").rename(photos / "moved.png")
    save(shape("disc", 33)[0], photos / "new.png")
    como("index", photos)
    again = como("annotate", "apply", model, "--json")
    assert "1 tagged, 3 unchanged" in again.stderr
    assert len(again.stdout.splitlines()) == 4
    (listed,) = como_json("search", "--keyword", "DISC")
    assert names(listed["hits"]) == {"moved.png", "new.png"}
    (filtered,) = como_json("search", photos / "new.png", "--keyword", "Square")
    assert names(filtered["hits"]) == {"square.png"}


def test_exit_statuses(shapes, tmp_path):
    picture = save(shape("disc", 1)[0], tmp_path / "disc.png")
    como("annotate", "train", shapes / "train", "--out", picture, status=1)
    como("annotate", "train", shapes / "train", "--out", "x", "--features", "sift", status=2)
    como("annotate", "apply", shapes / "model", status=1)  # There is no index.
    (tmp_path / "empty.jpg").touch()
    result = como("annotate", "apply", shapes / "model", tmp_path, status=1)
    assert "disc.png: disc" in result.stdout
    assert "empty.jpg" in result.stderr
