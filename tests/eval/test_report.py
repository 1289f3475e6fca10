import csv
import json
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from comosearch import Model, Parameters, __version__, train
from comosearch.bovw.weighting import WEIGHTINGS
from comosearch.eval import compare, evaluate, features, load_dataset, write_report
from tests.eval.sets import views_of_scenes, without_matplotlib
from tests.support import como, como_json

TUNED = replace(Parameters.published(), texture_thresholds=np.full(6, 0.02))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data + "\n"


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def tables(result):
    return {table.name: table for table in compare(result, tuned=TUNED, seed=3)}


def test_one_run_has_every_configuration_with_a_paired_test(tables):
    assert {name: [row.name for row in table.rows] for name, table in tables.items()} == {
        "presets": ["global", "paper", "default"],
        "weightings": list(WEIGHTINGS),
        "codebooks": ["32 words", "128 words", "512 words", "2048 words"],
        "parameters_global": ["published", "tuned"],
        "parameters_words": ["published", "tuned"],
    }
    for table in tables.values():
        [reference] = (row.outcome.means["map"].mean for row in table.rows if not row.difference)
        for _, outcome, test, p_holm in (row for row in table.rows if row.difference):
            assert test.mean == pytest.approx(outcome.means["map"].mean - reference)
            assert test.low <= test.mean <= test.high
            assert 0 < test.p <= p_holm <= 1


@pytest.mark.parametrize(
    ("table", "name", "options"),
    [
        ("presets", "paper", None),
        ("weightings", "ntn", {"preset": "paper", "weighting": "ntn"}),
        ("codebooks", "32 words", {"preset": "paper", "words": 32}),
        ("parameters_global", "tuned", {"preset": "global", "parameters": TUNED}),
        ("parameters_words", "tuned", {"preset": "paper", "parameters": TUNED}),
    ],
)
def test_a_row_is_what_a_real_index_of_that_model_gives(result, tables, table, name, options):
    model = train(result.dataset.images, seed=3, **options) if options else Model.shipped(name)
    [row] = (row for row in tables[table].rows if row.name == name)
    expected = evaluate(result.dataset, model).by_query["map"]
    np.testing.assert_allclose(row.outcome.by_query["map"], expected)


def test_comparing_decodes_each_image_once(result, monkeypatch):
    decoded, load = [], features.load_picture
    monkeypatch.setattr(
        features, "load_picture", lambda p, s, region: decoded.append(p) or load(p, s)
    )
    compare(result, ["weightings", "codebooks"])
    assert sorted(decoded) == result.dataset.images


def test_a_small_set_gets_the_tables_that_it_can_have(tmp_path):
    dataset = load_dataset("folders", views_of_scenes(tmp_path, scenes=2, views=3))
    result = evaluate(dataset, Model.shipped("global"))
    weightings, codebooks, parameters = compare(result, ["weightings", "codebooks", "parameters"])
    assert "too few images" in weightings.note
    assert [row.name for row in codebooks.rows] == ["32 words", "128 words", "512 words"]
    assert "--parameters" in parameters.note


def test_page_and_csv_files_hold_the_same_figures(result, tables, tmp_path):
    page = Page(write_report(tmp_path, result, list(tables.values()), seed=3))
    summary, queries = rows_of(tmp_path / "summary.csv"), rows_of(tmp_path / "queries.csv")
    assert (len(summary), len(queries)) == (20, 24)
    for row in summary[1:]:
        column = [float(q[f"map, {row['comparison']}: {row['configuration']}"]) for q in queries]
        assert float(row["map"]) == pytest.approx(np.mean(column), abs=1e-5)
    own = summary[0]
    assert float(own["map"]) == pytest.approx(result.summary()["map"], abs=1e-6)
    assert f"{float(own['map_low']):.4f} to {float(own['map_high']):.4f}" in page.text
    assert len(rows_of(tmp_path / "precision_recall.csv")) == 11

    assert all(source.startswith("data:image/") for source in page.sources)
    assert sum(source.startswith("data:image/svg") for source in page.sources) == 6
    assert sum(source.startswith("data:image/jpeg") for source in page.sources) >= 6 * 6
    worst = min(queries, key=lambda query: float(query["map"]))
    assert f"Query, AP {float(worst['map']):.3f}\n{worst['query'][2:]}" in page.text

    facts = json.loads((tmp_path / "report.json").read_text())
    expected = {"version": __version__, "model": result.model.digest, "seed": 3, "images": 24}
    assert expected.items() <= facts.items()
    assert result.model.digest in page.text
    assert __version__ in page.text


def test_a_report_repeats_byte_for_byte(result, tmp_path):
    first, second = (write_report(tmp_path / name, result).parent for name in "ab")
    for file in first.iterdir():
        assert file.read_bytes() == (second / file.name).read_bytes()


def test_file_names_stay_text_and_matplotlib_is_not_needed(scenes, tmp_path):
    name = '=1+1,"<script>$x\x1b'
    shutil.copytree(scenes / "0", tmp_path / "set" / name)
    shutil.copytree(scenes / "1", tmp_path / "set/plain")
    options = ("--preset", "global", "--compare", "none", "--report", tmp_path / "report")
    run = como("eval", "folders", tmp_path / "set", *options, env=without_matplotlib(tmp_path))
    assert "'plots' extra" in run.stderr
    page, shown = Page(tmp_path / "report/report.html"), name.replace("\x1b", "\\x1b")
    assert "script" not in page.tags
    assert shown in page.text
    assert "There are no curves" in page.text
    assert rows_of(tmp_path / "report/queries.csv")[0]["query"] == f"./{shown}/0.png"


def test_with_train_the_presets_are_learned_on_the_set(scenes):
    [found] = como_json("eval", "folders", scenes, "--train", "--compare", "presets")
    rows = {row["configuration"]: row for row in found["comparisons"]}
    assert rows["default"]["model"] == found["model"] != Model.shipped().digest
    assert rows["paper"]["model"] == train(scenes, preset="paper").digest
    assert rows["default"]["map_difference"] == pytest.approx(found["map"] - rows["paper"]["map"])


def test_every_table_is_made_with_the_parameters_that_were_asked_for(scenes, tmp_path):
    TUNED.save(file := tmp_path / "tuned.json")
    options = ("--preset", "global", "--parameters", file, "--report", tmp_path / "report")
    [found] = como_json("eval", "folders", scenes, *options)
    models = {
        (row["comparison"], row["configuration"]): row["model"] for row in found["comparisons"]
    }
    paper = train(scenes, preset="paper", parameters=TUNED).digest
    assert models["presets", "global"] == models["parameters_global", "tuned"]
    # By the command too, since BLAS may round differently with this process's threads.
    TUNED.save(tmp_path / "again.json")
    como("train", scenes, "--parameters", tmp_path / "again.json", "--out", tmp_path / "model")
    assert models["presets", "default"] == Model.load(tmp_path / "model").digest
    for row in (("presets", "paper"), ("weightings", "lnc"), ("codebooks", "2048 words")):
        assert models[row] == paper != models["parameters_words", "published"]
