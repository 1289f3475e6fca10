import os
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

from benchmarks import duplicates_library as made
from benchmarks.duplicates import failures
from benchmarks.duplicates_library import decoded, jpeg, png, resize, webp
from comosearch import Entry, Index
from comosearch.common.errors import InputError
from comosearch.index.duplicates import judging
from tests.duplicates.pictures import cropped, original, photograph, smaller, taken
from tests.images.making import dng
from tests.support import como, como_json, needs_posix, painting, photo


@pytest.fixture
def family(shelf):
    one = original(0)
    shelf.put({"small.jpg": smaller(one), "crop.jpg": cropped(one), "a.jpg": one, "b.jpg": one})
    return shelf


@pytest.fixture
def comparisons(monkeypatch):
    calls, compare = [], judging.compare
    monkeypatch.setattr(judging, "compare", lambda *pair: calls.append(1) or compare(*pair))
    return calls


def test_a_group_is_a_list_of_entries_with_the_keeper_first(family):
    family.put({"other.jpg": original(1), "other small.jpg": smaller(original(1))})
    first, second = groups = family.index.duplicates()
    assert family.relations(groups) == [
        {"a.jpg": "keeper", "b.jpg": "identical", "small.jpg": "copy", "crop.jpg": "edit"},
        {"other.jpg": "keeper", "other small.jpg": "copy"},
    ]
    assert all(isinstance(file, Entry) and file.reason for file in first)
    assert first.reclaimable == first[1].size + first[2].size > second.reclaimable
    assert np.allclose(first[3].outline, [(40, 30), (280, 30), (280, 220), (40, 220)], atol=0.3)


@pytest.mark.parametrize("kind", ["trimmed", "straightened", "squashed", "bordered", "screenshot"])
def test_the_original_leads_its_edit(shelf, kind):
    source = jpeg(photograph(), quality=93)
    shelf.put({"edit": made.EDITS[kind](decoded(source)), "photo": source})
    assert shelf.relations() == [{"photo": "keeper", "edit": "edit"}]


def test_a_collage_joins_no_photos(shelf):
    collage = Image.new("RGB", (660, 500), "white")
    for seed in range(4):
        collage.paste(decoded(original(seed)), (5 + 330 * (seed % 2), 5 + 250 * (seed // 2)))
    shelf.put({"collage.jpg": jpeg(collage), **{f"{n}.jpg": original(n) for n in range(4)}})
    assert shelf.relations() == shelf.relations(similar=True) == []


def test_a_narrow_strip_has_copies(shelf):
    strip = Image.fromarray(np.hstack([painting(seed, (200, 120)) for seed in range(14)]))
    shelf.put({"small.jpg": jpeg(resize(strip, 0.5)), "full.jpg": jpeg(strip)})
    assert shelf.relations() == [{"full.jpg": "keeper", "small.jpg": "copy"}]


def test_a_raw_file_keeps_its_jpeg_and_neither_is_removable(shelf):
    pytest.importorskip("rawpy")
    shelf.put({"a.jpg": jpeg(photograph("coffee.png")), "a.dng": dng(photo("coffee.png"))})
    assert shelf.relations() == [{"a.dng": "keeper", "a.jpg": "edit"}]


def test_an_edits_identical_files_are_a_group_of_their_own(family):
    family.put({"crop again.jpg": cropped(original(0))})
    assert family.relations() == [
        {"a.jpg": "keeper", "b.jpg": "identical", "small.jpg": "copy"},
        {"crop.jpg": "keeper", "crop again.jpg": "identical"},
    ]


def test_a_crowd_costs_few_comparisons_and_hides_no_copy(tmp_path, comparisons):
    library = made.Library(tmp_path, 0)
    for number in range(60):
        page = made.form(made.amounts(library.rng), 0.5)
        source = library.put(png(page), "form")
        if number % 20 == 0:
            library.put(jpeg(resize(page, 0.8), quality=80), "sent", "copy", source)
    with Index(tmp_path / "index") as index:
        index.add(tmp_path / "files")
        found = failures(library.truth, index.duplicates())
        assert not any(kinds for kinds, _ in found.values()), found
        assert len(comparisons) < 10
        (tmp_path / "last.jpg").write_bytes(jpeg(page))
        assert index.check(tmp_path / "last.jpg")[0].match.endswith(source)


@pytest.mark.parametrize(("differ_in_a_digit", "most_left"), [(False, 0), (True, 6)])
def test_reduced_pages_find_their_own_sources(tmp_path, differ_in_a_digit, most_left):
    library = made.Library(tmp_path, 0)
    for number in range(25):
        page = made.form([f"4{number:02}.50"] if differ_in_a_digit else made.amounts(library.rng))
        half = page.resize((500, 700), Image.Resampling.LANCZOS)
        library.put(jpeg(half, quality=60), "sent", "copy", library.put(png(page), "form"))
    with Index(tmp_path / "index") as index:
        index.add(tmp_path / "files")
        found = failures(library.truth, index.duplicates())
    assert not any(found[measure][0] for measure in ("lost", "mixed", "misled")), found
    for measure in ("missed", "left"):
        assert found[measure][0].total() <= most_left  # At that size, a digit is 13 pixels high.


def test_a_second_run_compares_only_new_files(family, comparisons):
    first = family.index.duplicates()
    comparisons.clear()
    with Index(family.index.folder) as again:
        assert (again.duplicates(), comparisons) == (first, [])
    family.put({"new.png": png(decoded(original(0)))})
    assert family.relations()[0]["new.png"] == "copy"
    assert 1 <= len(comparisons) <= 2


@needs_posix
def test_a_read_only_index_gives_the_same_groups(family, monkeypatch):
    family.index.close()
    before, access = (family.index.folder / "index.sqlite").read_bytes(), os.access
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK and access(path, mode))
    with Index(family.index.folder) as index:
        assert family.relations(index.duplicates())[0]["small.jpg"] == "copy"
    assert (family.index.folder / "index.sqlite").read_bytes() == before


def test_ties_go_to_the_preferred_folder_and_never_to_the_trash(shelf):
    names = ["Trash/a.jpg", "Backup/a.jpg", "x/a copy.jpg", "x/b.jpg", "y/a.jpg"]
    shelf.put(dict.fromkeys(names, original(0)) | {"z/small.jpg": smaller(original(0))})

    def keeper(*folders):
        return shelf.name(
            shelf.index.duplicates(prefer=[shelf.folder / f for f in folders])[0][0].path
        )

    assert [keeper(), keeper("y"), keeper("z")] == ["x/b.jpg", "y/a.jpg", "x/b.jpg"]


def test_a_copy_is_found_while_an_upgrade_waits_for_its_source(shelf, tmp_path):
    shelf.put({"drive/a.jpg": original(0), "home/small.jpg": smaller(original(0))}, add=False)
    shelf.index.add(shelf.folder / "drive", shelf.folder / "home")
    shutil.move(shelf.folder / "drive", tmp_path / "away")
    assert shelf.index.upgrade(preset="paper").waiting == 1
    shutil.move(tmp_path / "away", shelf.folder / "drive")
    assert shelf.relations() == [{"drive/a.jpg": "keeper", "home/small.jpg": "copy"}]


def test_filters_narrow_the_groups(shelf):
    dated = taken(painting(1), "2019:07:14 10:00:00")
    shelf.put({"x/a.jpg": original(0), "y/small.jpg": smaller(original(0))})
    shelf.put({"y/b.png": png(decoded(original(0))), "x/1.jpg": dated, "x/2.jpg": dated})
    assert shelf.relations(within=shelf.folder / "y") == [
        {"y/b.png": "keeper", "y/small.jpg": "copy"}
    ]
    assert shelf.relations(since=2019) == [{"x/1.jpg": "keeper", "x/2.jpg": "identical"}]


def test_a_deleted_or_changed_file_is_never_the_keeper(family):
    family.index.duplicates()
    (family.folder / "a.jpg").unlink()
    assert family.relations() == [{"b.jpg": "keeper", "small.jpg": "copy", "crop.jpg": "edit"}]
    (family.folder / "b.jpg").write_bytes(original(1))
    assert family.relations() == [{"small.jpg": "keeper", "crop.jpg": "edit", "b.jpg": "unchecked"}]


def test_an_unplugged_files_survivor_is_not_spare(shelf, tmp_path):
    shelf.put({"drive/a.jpg": original(0), "drive/b.jpg": original(1)}, add=False)
    shelf.put({"home/a.jpg": original(0), "home/small.jpg": smaller(original(1))}, add=False)
    shelf.index.add(shelf.folder / "drive", shelf.folder / "home")
    assert len(shelf.index.clean(copies=True).paths) == 2
    shutil.move(shelf.folder / "drive", tmp_path / "away")
    assert shelf.relations() == [
        {"home/a.jpg": "keeper", "drive/a.jpg": "unchecked"},
        {"home/small.jpg": "keeper", "drive/b.jpg": "unchecked"},
    ]
    assert shelf.index.clean(copies=True).paths == []
    shutil.move(shelf.folder / "home", tmp_path / "gone")
    assert [set(group.values()) for group in shelf.relations()] == [{"unchecked"}] * 2


@needs_posix
def test_links_are_no_space_to_gain(shelf):
    shelf.put({"plain.jpg": original(0), "a.jpg": original(0), "one.jpg": original(1)}, add=False)
    os.link(shelf.folder / "a.jpg", shelf.folder / "b.jpg")
    os.link(shelf.folder / "one.jpg", shelf.folder / "two.jpg")
    shelf.put({})
    [group] = shelf.index.duplicates()
    assert shelf.relations([group]) == [{"a.jpg": "keeper", "plain.jpg": "identical"}]
    assert group.reclaimable == len(original(0))
    (shelf.folder / "plain.jpg").unlink()
    (shelf.folder / "plain.jpg").symlink_to("a.jpg")
    assert shelf.relations() == []


def test_a_chosen_keeper_lasts_and_makes_nothing_better_removable(family):
    [group] = family.index.duplicates()
    chosen = family.index.choose_keeper(group, group[1])
    assert chosen == family.index.duplicates()
    assert (family.name(chosen[0][0].path), chosen[0][0].reason) == ("b.jpg", "your choice")
    assert family.relations(family.index.choose_keeper(group, group[2])) == [
        {"a.jpg": "keeper", "b.jpg": "identical"},
        {"small.jpg": "keeper", "crop.jpg": "edit"},
    ]
    family.index.reconsider()
    assert family.index.duplicates() == [group]
    with pytest.raises(InputError, match="not in this group"):
        family.index.choose_keeper(group, Entry(1, "elsewhere.jpg", 1, 1, 1))


def test_a_dismissed_group_stays_away_though_its_files_move(family):
    [group], revision = family.index.duplicates(), family.index.revision()
    family.index.dismiss(group)
    assert family.index.revision() > revision
    (family.folder / "b.jpg").rename(family.folder / "c.jpg")
    family.put({})
    assert family.relations() == family.relations(similar=True) == []
    family.put({"new.jpg": original(0)})
    assert family.relations() == [{"a.jpg": "keeper", "new.jpg": "identical"}]
    family.index.reconsider(group)
    assert len(family.relations()[0]) == 5


def test_differences_mark_the_changed_spot_alone(shelf):
    marked = ImageOps.autocontrast(decoded(original(0)))
    marked.paste("magenta", (100, 60, 120, 80))
    shelf.put({"a.jpg": original(0), "b.jpg": jpeg(resize(marked, 0.75))})
    [group] = shelf.index.duplicates()
    rows, columns = np.nonzero(shelf.index.differences(group, group[1]))
    assert len(rows) > 200
    assert np.abs([rows - 70, columns - 110]).max() < 16


def test_the_command_gives_relations_reasons_and_whole_paths(family, tmp_path):
    options = ("--index", family.index.folder)
    [group] = como_json("duplicates", "--html", tmp_path / "page.html", *options)
    assert group["paths"] == [file["path"] for file in group["files"]]
    assert [file["relation"] for file in group["files"]] == ["keeper", "identical", "copy", "edit"]
    assert group["reclaimable"] == group["files"][1]["size"] + group["files"][2]["size"]
    page = (tmp_path / "page.html").read_text("utf-8")
    assert all(
        file[key] in page for file in group["files"] for key in ("path", "relation", "reason")
    )
    assert "nothing under" in como("duplicates", "--prefer", "nowhere", *options, status=1).stderr


@pytest.mark.parametrize(("scene", "save"), [("gravel.png", jpeg), ("astronaut.png", webp)])
def test_reduced_copies_do_not_join_the_frames_from_a_tripod(tmp_path, scene, save):
    library, view = made.Library(tmp_path, 0), photograph(scene).convert("RGB")
    for number in range(12):
        frame = jpeg(made.time_lapse(view, library.rng, 0.3 + number / 30))
        sent = save(resize(decoded(frame), 0.6), quality=75)
        library.put(sent, "sent", "copy", library.put(frame, "frame"))
    with Index(tmp_path / "index") as index:
        index.add(tmp_path / "files")
        found = failures(library.truth, index.duplicates())
    assert not any(kinds for kinds, _ in found.values()), found
