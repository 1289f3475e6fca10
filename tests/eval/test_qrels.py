import pytest

from comosearch import ComoError, Model
from comosearch.eval import Dataset, evaluate, load_dataset
from tests.eval.sets import empty_files
from tests.support import como, como_json, needs_posix

FILES = ("cats/tom 1.jpg", "cats/é.jpg", "dogs/rex.png", "dogs/1.png", "cats/1.png", "other.jpg")
EXPECTED = {"cats/tom 1.jpg": {"cats/é.jpg", "cats/1.png"}, "dogs/rex.png": {"dogs/1.png"}}
PAIRS = "cats/tom 1.jpg,cats/é.jpg\ncats/tom 1.jpg,cats/1.png\ndogs/rex.png,dogs/1.png\n"
TREC = (
    "cats/tom%201.jpg 0 cats/%C3%A9.jpg 1\ncats/tom%201.jpg 0 cats/1.png 2\n"
    "dogs/rex.png 0 dogs/1.png 1\ndogs/rex.png 0 other.jpg 0\ndogs/rex.png 0 gone.jpg 0\n"
)


def read(tmp_path, content, files=FILES):
    (tmp_path / "truth").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_dataset("qrels", empty_files(tmp_path / "pets", *files), tmp_path / "truth")


def by_name(dataset):
    names = [name.replace("\\", "/") for name in dataset.names]
    return {names[q]: {names[m] for m in found} for q, found in dataset.matches.items()}


@pytest.mark.parametrize(
    "content",
    [
        PAIRS,
        TREC,
        TREC.replace(" ", "\t").replace("%20", " "),
        "# judged in May\n" + TREC.replace(" ", "   "),
        "query,match\n" + PAIRS + "dogs/rex.png,dogs/rex.png\n" + PAIRS,
        ("query;match\n" + PAIRS.replace(",", ";")).replace("\n", "\r\n").encode("utf-8-sig"),
        PAIRS.replace(",", "\t").encode("utf-16"),
        "Our pets,,\n,,\nquery,match,\n" + PAIRS.replace("\n", ",\n") + "\nChecked in May\n",
        PAIRS.replace("/", "\\").upper().replace(",", " , "),
        PAIRS.replace("cats/", "/home/me/pets/cats/").replace("dogs/", "./dogs/"),
        "tom 1,e\u0301\ntom 1,cats/1\nrex,dogs/1\n",
        "match,query\né.jpg,tom 1.jpg\ncats/1.png,tom 1.jpg\ndogs/1.png,rex.png\n",
        ",query,match\n" + "".join(f"{n},{line}\n" for n, line in enumerate(PAIRS.splitlines())),
        "query,match,Notes\n" + PAIRS.replace("png\n", "png,seen\n", 1),
        "query,match,relevance\n" + PAIRS.replace("\n", ",1\n") + "rex.png,other.jpg,0\n",
    ],
)
def test_one_ground_truth_however_it_was_saved(tmp_path, content):
    dataset = read(tmp_path, content)
    assert by_name(dataset) == EXPECTED
    assert (dataset.unused, dataset.unknown, len(dataset.images)) == ({}, [], 6)


@pytest.mark.parametrize(
    "content",
    [
        "rex.png,dog\ndogs/1.png,dog\nother.jpg,\n",
        "file,class\nrex.png,1\ndogs/1.png,1\n",
        "size,class,file\n9,x,rex.png\n8,x,dogs/1.png\n7,#N/A,other.jpg\n6,#N/A,é.jpg\n",
        "label,image\nrex,rex.png\nrex,dogs/1.png\n",
    ],
)
def test_the_second_column_may_hold_labels(tmp_path, content):
    expected = {"dogs/rex.png": {"dogs/1.png"}, "dogs/1.png": {"dogs/rex.png"}}
    assert by_name(read(tmp_path, content)) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("rex.png,1.png\n", "'1.png' could be cats.1.png or dogs.1.png"),
        ("rex.png,1\nother.jpg,1\n", "line 1: '1' could be a label or a picture"),
        (PAIRS + "rex.png,other.jpg,é.jpg\n", "line 4: expected"),
        (PAIRS + ",other.jpg\n", "line 4: expected"),
        ("rex.png,other.jpg,é.jpg\n", "needs two columns"),
        (TREC + "dogs/rex.png 0 é.jpg yes\n", "line 6: the relevance must be a number"),
        (TREC + "dogs/rex.png 0 other.jpg 1\n", "line 6: an earlier line says the opposite"),
        (TREC + "cats/tom 1.jpg 0 other.jpg 1\n", "line 6: expected"),
        (PAIRS.encode("cp1252"), "not UTF-8"),
        ("", "names no picture"),
        ("rex.png\nother.jpg\n", "line 1: expected"),
        ("401 0 other.jpg 1\n", "No picture there is called '401'"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, content, message):
    with pytest.raises(ComoError, match=message):
        read(tmp_path, content)


def test_a_query_with_a_missing_match_is_counted_and_not_used(tmp_path):
    dataset = read(tmp_path, "lost.jpg,other.jpg\n" + PAIRS + "rex.png,gone.jpg\n")
    assert list(by_name(dataset)) == ["cats/tom 1.jpg"]
    assert (list(dataset.unused.values()), dataset.unknown) == ([1, 1], ["lost.jpg", "gone.jpg"])


@needs_posix
def test_a_link_is_known_by_its_own_name(tmp_path):
    empty_files(tmp_path / "blobs", "f00d.jpg")
    (empty_files(tmp_path / "pets", "a.jpg") / "b.jpg").symlink_to(tmp_path / "blobs/f00d.jpg")
    assert by_name(read(tmp_path, "a.jpg,b.jpg", ())) == {"a.jpg": {"../blobs/f00d.jpg"}}


def test_the_qrels_that_we_write_give_the_same_figures(result, scenes, tmp_path):
    result.write_trec(tmp_path / "run")
    truth = ("--ground-truth", tmp_path / "run.qrels")
    [found] = como_json("eval", "qrels", scenes, *truth, "--preset", "global")
    assert found["map"] == result.summary()["map"]
    refused = como("eval", "qrels", scenes, *truth, "--trec", tmp_path / "run", status=2)
    assert "read by this" in refused.stderr
    assert load_dataset(None, scenes, truth[1]).matches == result.dataset.matches


def test_a_set_is_built_by_hand(result, scenes):
    paths = result.dataset.images
    labelled = Dataset.from_labels(paths[::-1], [n // 4 for n in range(24)])
    assert (labelled.images, labelled.matches) == (paths, result.dataset.matches)

    matches = {"0/0.png": ["0/1.png"], scenes / "1/0.png": "1/1"}
    dataset = Dataset.from_matches(
        scenes, matches, ignored={"0/0.png": ["0/2.png"]}, boxes={"1/0.png": (30, 0, 60, 60)}
    )
    first, second = evaluate(dataset, Model.shipped("global")).rankings.values()
    assert first.images.tolist() == [n for n in result.rankings[0].images if n != 2]
    assert sorted(second.images) == [n for n in range(24) if n != 4]
    assert second.scores.tolist() != result.rankings[4].scores.tolist()
    with pytest.raises(ComoError, match=r"is called '9/9\.png'"):
        Dataset.from_matches(scenes, {"0/0.png": ["9/9.png"]})
