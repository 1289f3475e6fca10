import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from comosearch import Model, Parameters
from comosearch.common.errors import InputError
from comosearch.common.files import replacing
from comosearch.common.outputs import Output, check_outputs, is_output
from comosearch.eval.charts import CHART_FORMATS, line_chart
from comosearch.index import Index
from tests.annotate.pictures import write_shapes
from tests.eval.sets import views_of_scenes
from tests.support import COMO, ROOT, como, painting, save

RELEASED = Path(__file__).with_name("released-outputs.zip")
"""What the commands of version 0.1.0 wrote, each in a folder named for its kind."""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def kinds_of(path):
    return {kind for kind in Output if is_output(path, kind)}


def test_files_of_the_user_are_given_up_only_by_force(tmp_path):
    save(painting(0), tmp_path / "photo.png")
    Parameters.published().save(tmp_path / "my parameters.json")
    (tmp_path / "page.html").write_text("<!doctype html><title>Duplicates</title>")
    (tmp_path / "truth.qrels").write_text("a.jpg 0 b.jpg 1\n")
    (tmp_path / "another.run").write_text("a.jpg Q0 b.jpg 1 0.5 lire\n")
    (tmp_path / "edited.pdf").write_bytes(line_chart([1], {"a": [1]}, "pdf") + b"note\n%%EOF\n")
    with zipfile.ZipFile(tmp_path / "~$thesis.docx", "w") as document:
        for suffix in CHART_FORMATS:
            document.writestr(f"chart.{suffix}", line_chart([1], {"a": [1]}, suffix))
    for path in tmp_path.iterdir():
        for kind in Output:
            with pytest.raises(InputError, match="--force"):
                check_outputs([(path, kind)], force=False)
            check_outputs([(path, kind)], force=True)


def test_an_output_is_of_one_kind_even_from_the_first_release(tmp_path):
    shutil.unpack_archive(RELEASED, tmp_path)
    for suffix in CHART_FORMATS:
        (tmp_path / f"PICTURE/new.{suffix}").write_bytes(line_chart([1], {"a": [1]}, suffix))
    (tmp_path / "SEARCH_MODEL").mkdir()
    Model.shipped("paper").save(tmp_path / "SEARCH_MODEL/model")
    for path in contents(tmp_path):
        kind = "QRELS" if path.suffix == ".qrels" else path.parent.name
        assert kinds_of(path) == {Output[kind]}, path
    assert kinds_of(ROOT / "tests/annotate/format-1.model") == {Output.ANNOTATION_MODEL}
    os.utime(corrected_later := tmp_path / "RUN/run.qrels", (2**32, 2**32))
    assert not kinds_of(corrected_later)


def test_force_gives_up_no_folder_pipe_or_part_of_an_index(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    Index(tmp_path / "index").close()
    (tmp_path / "link").symlink_to("index/index.sqlite")
    (tmp_path / "loop").symlink_to("loop")
    for name in ("index", "pipe", "pipe/a", "link", "loop", "index/index.sqlite-wal"):
        with pytest.raises(InputError, match="Name another file"):
            check_outputs([(tmp_path / name, Output.PAGE)], force=True)
    for other in ("index/../a", "a/b"):
        with pytest.raises(InputError, match="is named"):
            check_outputs([(tmp_path / name, Output.RUN) for name in ("a", other)], force=True)


def test_links_empty_files_and_read_only_outputs(tmp_path):
    link, run = tmp_path / "latest", tmp_path / "run"
    link.symlink_to(run)
    with pytest.raises(InputError, match="broken link"):
        check_outputs([(link, Output.RUN)], force=False)
    run.touch()
    for _ in range(2):
        check_outputs([(link, Output.RUN)], force=False)
        with replacing(link) as file:
            file.write(b"a Q0 b 1 0.5 como\n")
    assert link.is_symlink()
    run.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        check_outputs([(link, Output.RUN)], force=False)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    with Index(folder / "index") as index:
        index.add(views_of_scenes(folder / "set"))
    write_shapes(folder / "shapes")
    como("annotate", "train", "shapes", "--features=hu", "--out=model", cwd=folder)
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "search set/0/0.png --index=index --html=~/a",
        "duplicates --index=index --html=~/a",
        "demo set/0 --html=~/a",
        "train set --preset=paper --words=8 --out=~/a",
        "eval folders set --preset=global --compare=none --trec=~/a --report=~",
        "tune set --generations=0 --out=~/a",
        "annotate train shapes --features=hu --classifier=bayes --out=~/a",
        "annotate eval model shapes --plot=~/a.pdf",
        "annotate apply model set/0/0.png --draw=~",
    ],
)
def test_a_command_replaces_its_own_files_and_no_others(inputs, tmp_path, command):
    options = {"cwd": inputs, "env": os.environ | {"HOME": str(tmp_path)}}
    options["env"] |= {"XDG_CACHE_HOME": str(inputs), "XDG_CONFIG_HOME": str(inputs)}
    (tmp_path / "a").write_text("mine")
    # Its reader has left already, and that must not keep any file from being written.
    os.close((pipe := os.pipe())[0])
    call = [*COMO, *command.split(), "--force"]
    subprocess.run(call, stdout=pipe[1], stderr=pipe[1], check=True, **options)
    os.close(pipe[1])
    written = [path for path, content in contents(tmp_path).items() if content != b"mine"]
    assert written
    assert all(map(kinds_of, written))
    for path in [*written, *[tmp_path / "a.checkpoint"] * command.startswith("tune")]:
        shutil.rmtree(tmp_path)
        tmp_path.mkdir()
        path.write_text("mine")
        assert f"{path} is not" in como(*command.split(), status=1, **options).stderr
        assert contents(tmp_path) == {path: b"mine"}


def test_running_twice_works_and_a_command_that_only_prints_stops_with_its_reader(inputs, tmp_path):
    for _ in range(2):
        como("duplicates", "--index", inputs / "index", "--html", tmp_path / "page.html")
    command = [*COMO, "describe", "--patches", inputs / "set", ROOT / "README.md"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
