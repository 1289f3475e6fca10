"""Miniatures of the Oxford layouts, with average precisions that are worked out by hand."""

import json

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from comosearch import ComoError, Model
from comosearch.eval import compare, evaluate, evaluate_run, evaluate_vectors, load_dataset
from tests.support import como_json, painting, save

NAMES = [f"tower_{n:06}" for n in range(6)]


@pytest.fixture
def folder(tmp_path):
    """Picture 0 shows 1 on its left and 2 on its right."""
    both = Image.new("RGB", (400, 160))
    for n in range(1, 6):
        save(picture := painting(n, (200, 160)), tmp_path / f"jpg/{NAMES[n]}.jpg")
        both.paste(picture, (200 * (n - 1), 0))
    save(both, tmp_path / f"jpg/{NAMES[0]}.jpg")
    return tmp_path


def classic(folder, query, box, **lists):
    (folder / "gt").mkdir(exist_ok=True)
    (folder / f"gt/{query}_query.txt").write_text(f"oxc1_{NAMES[0]} {box}\n")
    for grade in ("good", "ok", "junk"):
        names = "".join(f"{NAMES[n]}\n" for n in lists.get(grade, ()))
        (folder / f"gt/{query}_{grade}.txt").write_text(names)


def revisited(folder, *truths):
    """Picture 0 is every query, and MATLAB's numbers from 1 are thus those of the others."""
    gnd = np.empty(len(truths), [(key, object) for key in truths[0]])
    gnd[:] = [tuple(np.array(v, float) for v in truth.values()) for truth in truths]
    queries = [NAMES[0], "extra"][: len(truths)]
    lists = {"imlist": np.array(NAMES[1:], object), "qimlist": np.array(queries, object)}
    savemat(folder / "gnd_roxford5k.mat", lists | {"gnd": gnd})


def run_of(folder, **rankings):
    lines = (
        f"{query} Q0 {NAMES[n]} {rank} {-rank} mine\n"
        for query, ranking in rankings.items()
        for rank, n in enumerate(ranking)
    )
    (folder / "run").write_text("".join(lines))
    return folder / "run"


def test_classic_average_precision_skips_junk_and_counts_the_querys_own_picture(folder):
    classic(folder, "tower_1", "0.0 0.0 200.4 160.0", good=[0, 1], ok=[3], junk=[4])
    result = evaluate_run(
        load_dataset("oxford", folder), run_of(folder, tower_1=[0, 4, 2, 1, 5, 3])
    )
    # Without junk: match, wrong, match, wrong, match.
    expected = ((1 + 1) / 2 + (1 / 2 + 2 / 3) / 2 + (2 / 4 + 3 / 5) / 2) / 3
    assert result.summary()["map"] == pytest.approx(expected)


def test_a_query_is_its_box(folder):
    classic(folder, "left_1", "0 0 200 160", good=[1], junk=[0])
    classic(folder, "right_1", "200 0 400 160", good=[2], junk=[0])
    options = ("--ground-truth", folder / "gt", "--report", folder / "report", "--compare", "none")
    [found] = como_json("eval", "oxford", folder / "jpg", *options)
    assert (found["images"], found["queries"], found["map"]) == (6, 2, 1)
    result = evaluate(load_dataset("oxford", folder), Model.shipped("global"))
    assert [ranking.images[0] for ranking in result.rankings.values()] == [1, 2]
    [table] = compare(result, ["codebooks"])
    assert table.rows[-1].outcome.by_query["map"].tolist() == [1, 1]


def test_a_classic_query_has_its_own_vector_or_its_pictures(folder):
    classic(folder, "left_1", "0 0 200 160", good=[1], junk=[0])
    dataset, vectors = load_dataset("oxford", folder), np.eye(6)[[5, 1, 2, 3, 4, 5, 1]]
    assert evaluate_vectors(dataset, vectors, [*NAMES, "left_1"]).summary()["map"] == 1
    assert evaluate_vectors(dataset, vectors[:6], NAMES).summary()["map"] == (0 + 1 / 2) / 2


def test_the_revisited_sets_have_three_protocols_and_keep_queries_out(folder):
    save(painting(9), folder / "jpg/extra.jpg")
    box = [0, 0, 200, 160]
    first = {"easy": [1], "hard": [3], "junk": [4], "bbx": box}
    revisited(folder, first, {"easy": [], "hard": [5], "junk": [], "bbx": box})
    run = run_of(folder, **{NAMES[0]: [0, 4, 2, 1, 5, 3], "extra": [5, 1]})
    options = ("--run", run, "--preset", "global", "--report", folder / "r", "--compare", "none")
    [found] = como_json("eval", "oxford", folder, *options)
    assert (found["images"], found["queries"]) == (5, 2)
    # Medium: wrong, easy, wrong, hard. Easy skips the hard one, and hard the easy one.
    assert found["map"] == pytest.approx((((0 + 1 / 2) / 2 + (1 / 3 + 2 / 4) / 2) / 2 + 1) / 2)
    assert found["map_easy"] == pytest.approx((0 + 1 / 2) / 2)
    assert found["map_hard"] == pytest.approx(((0 + 1 / 3) / 2 + 1) / 2)
    assert found["precision_at_10"] == pytest.approx((2 / 4 + 1 / 1) / 2)
    assert "NaN" not in json.dumps(found) + (folder / "r/report.json").read_text()


def test_one_query_with_the_classic_lists_in_a_mat_file(folder):
    revisited(folder, {"ok": [1], "junk": [], "bbx": [0, 0, 200, 160]})
    assert load_dataset("oxford", folder).matches == {5: {0}}


def test_a_pickle_or_a_damaged_file_is_refused(folder):
    def refusal(name):
        with pytest.raises(ComoError) as error:
            load_dataset("oxford", folder, name and folder / name)
        return str(error.value)

    assert "found 0" in refusal(None)
    for name, words in {"gnd.pkl": "is a pickle", "gnd.mat": "not a MATLAB file"}.items():
        (folder / name).write_bytes(b"\x80\x04N.")
        assert words in refusal(name)
    revisited(folder, {"easy": [0], "hard": [], "junk": [], "bbx": [0, 0, 9, 9]})
    assert "numbered from 1 to 5" in refusal(None)
    classic(folder, "tower_1", "1 2 3")
    assert "found 2" in refusal(None)
    assert "NAME X1 Y1 X2 Y2" in refusal("gt")
