import pytest

from comosearch import Index
from comosearch.index import limits
from comosearch.index.retrieval import pairs
from tests.support import painting, save


@pytest.fixture(autouse=True)
def _small_limits(monkeypatch):
    for name, value in {"EXACT_FRAMES": 20, "POOL": 4, "PATIENCE": 4}.items():
        monkeypatch.setattr(limits, name, value)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_index_moves_to_compressed_keys_and_back_by_itself(tmp_path, preset):
    def tiers():
        return {file.name.split("-")[0] for file in index.folder.glob("*.faiss")}

    def finds(number):
        return index.search(painting(number).crop((20, 10, 300, 230)), 1)[0].path == paths[number]

    paths = [str(save(painting(n), tmp_path / f"photos/{n // 20}/{n}.png")) for n in range(41)]
    with Index(tmp_path / "index", preset=preset) as index:
        index.add(tmp_path / "photos/0")
        assert (index.info().exact, tiers()) == (True, {"exact"})
        index.add(tmp_path / "photos/1")
        assert (index.info().exact, tiers()) == (False, {"compressed"})
        index.add(tmp_path / "photos/2")
        assert sum(map(finds, range(41))) >= 39
        assert finds(40)
        pages = [hit for at in range(0, 41, 3) for hit in index.search(paths[0], 3, offset=at)]
        assert pages == index.search(paths[0], 99)
        assert [hit.path for hit in index.search(paths[0], within=tmp_path / "photos/2")] == paths[
            40:
        ]
        index.remove(paths[3])
        assert {hit.path for hit in index.search(paths[3], 99)} == set(paths) - {paths[3]}
        index.remove(tmp_path / "photos/1")
        assert (index.info().exact, tiers(), finds(40)) == (True, {"exact"}, True)


def test_duplicates_are_found_through_the_graph_too(index, photos, monkeypatch):
    monkeypatch.setattr(pairs, "_MOST_FOR_A_SCAN", 2)
    index.add(copy := save(painting(2).reduce(2), photos / "small.jpg"))
    [group] = index.duplicates()
    assert [entry.path for entry in group] == [str(photos / "2.png"), str(copy)]
