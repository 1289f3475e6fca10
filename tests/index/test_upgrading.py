import shutil
from copy import deepcopy

import pytest

from comosearch import Index, Model
from comosearch.index.ingest import commits
from tests.support import como, como_json, painting, save


def answers(index):
    return [index.search(painting(number).crop((9, 9, 300, 220)), 99) for number in range(6)]


def changed(extractor, **settings):
    shipped = Model.shipped()
    own = deepcopy(shipped.settings)
    own["extractors"][extractor] |= settings
    return Model(own, shipped.arrays)


@pytest.mark.parametrize(("first", "second"), [("paper", "default"), ("default", "paper")])
def test_an_upgraded_index_answers_as_a_new_one_does(tmp_path, photos, first, second):
    como("index", photos, "--preset", first)
    [report] = como_json("upgrade", "--preset", second)
    assert (report["images"], report["preset"], report["saved_model"]) == (6, second, None)
    with Index() as upgraded, Index(tmp_path / "new", preset=second) as new:
        new.add(photos)
        assert answers(upgraded) == answers(new)
        assert (upgraded.upgrade().upgraded, upgraded.info().upgrade) == (0, None)
        assert len(list(upgraded.folder.glob("*.faiss"))) == 1


def test_only_the_missing_features_are_computed(index, described):
    assert index.upgrade(model=changed("local_features", count=100)).upgraded == 6
    assert described == {"LocalFeatureExtractor": 6}


def test_other_weights_need_no_file(index, photos, tmp_path, described):
    with Index(tmp_path / "new", model=(model := changed("edges", weight=0.9))) as new:
        new.add(photos)
        expected = answers(new)
    shutil.rmtree(photos)
    described.clear()
    report = index.upgrade(model=model)
    assert (report.upgraded, report.waiting, described) == (6, 0, {})
    assert answers(index) == expected


def test_it_is_searchable_throughout_and_resumes(index, described, monkeypatch):
    def search_then_stop(task, done, total):
        with Index(index.folder) as reader:
            assert [hits[0].path for hits in answers(reader)] == expected
            assert {len(hits) for hits in answers(reader)} == {6}
        if done == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(commits, "_SECONDS_BETWEEN_COMMITS", 0)
    expected, model = (
        [hits[0].path for hits in answers(index)],
        changed("local_features", count=300),
    )
    with pytest.raises(KeyboardInterrupt):
        index.upgrade(model=model, progress=search_then_stop)
    assert "2 pictures" in como("info", "--index", index.folder).stdout
    assert (index.upgrade().upgraded, index.model.digest) == (2, model.digest)


def test_an_unplugged_drive_stays_findable_and_catches_up(index, tmp_path):
    far = save(painting(9), tmp_path / "drive/9.png")
    index.add(far.parent)
    far.parent.rename(tmp_path / "away")
    report = index.upgrade(preset="paper")
    assert (report.upgraded, report.waiting, report.skipped) == (6, 1, [])
    [entry] = index.entries(within=far.parent)
    for query in (painting(9).crop((20, 20, 300, 200)), entry):
        assert index.search(query)[0].path == str(far)
    (tmp_path / "away").rename(far.parent)
    assert (index.add().unchanged, index.info().upgrade) == (7, None)
    assert not any(hit.confirmed for hit in index.search(far))


def test_an_unplugged_entry_finds_pictures_that_were_upgraded(index, photos, tmp_path):
    index.add(save(painting(2).crop((40, 30, 300, 220)), tmp_path / "drive/crop.png").parent)
    (tmp_path / "drive").rename(tmp_path / "away")
    assert index.upgrade(model=changed("local_features", count=300)).waiting == 1
    itself, source = index.search(*index.entries(within=tmp_path / "drive"), min_score=0.5)
    assert (itself.score, source.path, source.confirmed) == (1, str(photos / "2.png"), True)


def test_a_file_that_changed_is_not_described_as_its_old_content(index, photos):
    save(painting(9), photos / "0.png")
    [problem] = index.upgrade(preset="paper").skipped
    assert problem.reason == "it has changed since it was indexed"
    assert index.search(painting(0), 1)[0].score == 1
    assert (index.add().updated, index.info().upgrade) == (1, None)
