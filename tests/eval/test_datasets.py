from pathlib import Path

import pytest

from comosearch import ComoError
from comosearch.eval import load_dataset
from tests.eval.sets import empty_files

TRUTH = """# UCID v2 ground truth file

ucid00001.png:
  ucid00002.png
  ucid00010.png

ucid00003.png:
  ucid00004.png

ucid00005.png:
"""
NO_QUERY = "the query's image is missing or unreadable"
NO_MATCH = "it has no matches"
FEW_MATCHES = "some of its matches are missing or unreadable"


def by_name(dataset):
    stems = [Path(path).stem for path in dataset.images]
    return {stems[q]: {stems[m] for m in found} for q, found in dataset.matches.items()}


def ucid(folder, numbers=range(1, 11), name="ucid{:05}.tif", truth=TRUTH):
    empty_files(folder, *map(name.format, numbers))
    (folder / "ucid.v2.groundtruth.txt").write_text(truth)
    return folder


@pytest.mark.parametrize("name", ["ucid{:05}.tif", "{}.tif", "images/UCID{:05}.JPG"])
def test_whole_ucid_is_matched_by_number_whatever_the_suffix(tmp_path, name):
    dataset = load_dataset("ucid", ucid(tmp_path, name=name))
    one, two, three, four, ten = (Path(name.format(n)).stem for n in (1, 2, 3, 4, 10))
    assert by_name(dataset) == {one: {two, ten}, three: {four}}
    assert (len(dataset.images), dataset.unused) == (10, {NO_MATCH: 1})


def test_part_of_ucid_keeps_only_queries_with_all_their_matches(tmp_path):
    dataset = load_dataset("ucid", ucid(tmp_path, range(1, 5)))
    assert by_name(dataset) == {"ucid00003": {"ucid00004"}}
    assert dataset.unused == {FEW_MATCHES: 1, NO_QUERY: 1}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_ground_truth_from_another_system_and_place(tmp_path, encoding, newline):
    expected = by_name(load_dataset("ucid", ucid(tmp_path / "set")))
    (file := tmp_path / "answers.txt").write_text(TRUTH, encoding, newline=newline)
    assert by_name(load_dataset("ucid", tmp_path / "set", file)) == expected


@pytest.mark.parametrize(
    ("truth", "message"),
    [("ucid00001.png:\nsee below\n", "line 2: .*'see below'"), ("", "txt names no query")],
)
def test_a_fault_in_the_ground_truth_is_named(tmp_path, truth, message):
    with pytest.raises(ComoError, match=message):
        load_dataset("ucid", ucid(tmp_path, truth=truth))


def test_whole_ukbench_and_a_part(tmp_path):
    names = [f"full/ukbench{n:05}.jpg" for n in range(8)]
    part = load_dataset("ukbench", empty_files(tmp_path, *names[2:]))
    assert (set(by_name(part)), part.unused) == ({n[5:-4] for n in names[4:]}, {FEW_MATCHES: 2})
    whole = load_dataset("ukbench", empty_files(tmp_path, *names))
    assert (whole.matches[1], whole.matches[4], whole.unused) == ({0, 2, 3}, {5, 6, 7}, {})
    assert whole.groups.tolist() == [0, 0, 0, 0, 4, 4, 4, 4]


def test_whole_holidays_and_a_part(tmp_path):
    names = [f"jpg/{n}.jpg" for n in (100000, 100001, 100002, 100100, 100201, 100101, 100200)]
    part = load_dataset("holidays", empty_files(tmp_path, *names[:5]))
    assert by_name(part) == {"100000": {"100001", "100002"}}
    assert part.unused == {NO_MATCH: 1, NO_QUERY: 1}
    whole = by_name(load_dataset("holidays", empty_files(tmp_path, *names)))
    assert whole == by_name(part) | {"100100": {"100101"}, "100200": {"100201"}}


def test_whole_wang_and_a_part(tmp_path):
    part = load_dataset("wang", empty_files(tmp_path, "0.jpg", "99.jpg", "100.jpg"))
    assert (by_name(part), part.unused) == ({"0": {"99"}, "99": {"0"}}, {NO_MATCH: 1})
    whole = load_dataset("wang", empty_files(tmp_path, *(f"{n}.jpg" for n in range(1000))))
    assert len(whole.matches) == 1000
    assert by_name(whole)["200"] == {str(n) for n in range(201, 300)}


def test_folders_with_nesting_a_lone_image_and_a_distractor(tmp_path):
    names = ["cat/a.jpg", "cat/2020/b.png", "dog/c.jpg", "loose.jpg", ".trash/d.jpg", "cat/n.txt"]
    dataset = load_dataset("folders", empty_files(tmp_path, *names))
    assert (by_name(dataset), dataset.unused) == ({"a": {"b"}, "b": {"a"}}, {NO_MATCH: 1})
    assert len(dataset.images) == 4


def test_folders_of_links_to_images_elsewhere(tmp_path):
    empty_files(tmp_path, "all/a.jpg", "all/b.jpg", "all/c.jpg")
    (tmp_path / "set/pair").mkdir(parents=True)
    for name in ("a.jpg", "c.jpg"):
        (tmp_path / "set/pair" / name).symlink_to(tmp_path / "all" / name)
    assert by_name(load_dataset("folders", tmp_path / "set")) == {"a": {"c"}, "c": {"a"}}


def test_queries_that_share_a_match_are_one_group(tmp_path):
    truth = "1:\n2\n3:\n4\n5:\n6\n7:\n2\n4\n"
    groups = load_dataset("ucid", ucid(tmp_path, range(1, 8), truth=truth)).query_groups
    assert groups[0] == groups[1] == groups[3] != groups[2]


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("ukbench", [f"full/ukbench0000{n}.jpg" for n in range(4)]),
        ("holidays", ["100000.jpg", "100001.jpg"]),
        ("wang", ["image.orig/0.jpg", "image.orig/1.jpg"]),
        ("folders", ["a/0.jpg", "a/1.jpg", "b/0.jpg"]),
    ],
)
def test_the_kind_is_told_from_the_names(tmp_path, kind, names):
    assert load_dataset(None, empty_files(tmp_path, *names)).kind == kind


@pytest.mark.parametrize(
    ("kind", "names", "message"),
    [
        (None, ["1.tif", "2.tif"], "--kind"),
        (None, ["ucid00001.tif"], "--ground-truth"),
        ("ucid", ["1.tif"], "--ground-truth"),
        ("wang", ["notes.txt"], "no pictures"),
        ("wang", ["a/1.jpg", "b/1.jpg"], "both claim number 1"),
        ("ukbench", ["cat.jpg"], "such as ukbench00000.jpg"),
        ("folders", ["a.jpg", "b.jpg"], "no usable folders query"),
        ("imagenet", ["a.jpg"], "must be one of"),
    ],
)
def test_a_set_that_cannot_be_used_says_why(tmp_path, kind, names, message):
    with pytest.raises(ComoError, match=message):
        load_dataset(kind, empty_files(tmp_path, *names))


@pytest.mark.parametrize(
    ("kind", "images", "queries", "unused"),
    [("ucid", 500, 107, 155), ("ukbench", 1000, 1000, 0), ("wang", 1000, 1000, 0)],
)
def test_the_real_sets(shared_data, kind, images, queries, unused):
    dataset = load_dataset(None, shared_data / kind)
    assert (dataset.kind, len(dataset.images), len(dataset.matches)) == (kind, images, queries)
    assert sum(dataset.unused.values()) == unused
