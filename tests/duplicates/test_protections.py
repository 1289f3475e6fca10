import os
import struct
import sys

import mac_alias
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.duplicates.pictures import original
from tests.support import needs_posix

SPARE = "Été/a.jpg"


@pytest.fixture
def twins(shelf):
    shelf.put({"kept/a.jpg": original(0), SPARE: original(0)})
    return shelf


def reasons(shelf):
    return [problem.reason for problem in shelf.index.clean().left]


def shortcut(*, path=None, wide_path=None, relative=None):
    flags = 1 | 4 | 128 | 2 * bool(path) | 8 * bool(relative)
    header = bytes.fromhex("4c000000 0114020000000000c000000000000046") + struct.pack("<I", flags)
    info = b""
    if path:
        narrow, size = path.encode("cp1252") + b"\0\0", 36 if wide_path else 28
        wide = f"{wide_path}\0\0".encode("utf-16-le") if wide_path else b""
        end = size + len(narrow) + len(wide)
        fields = end, size, 1, 0, size, 0, size + len(narrow) - 1, size + len(narrow), end - 2
        info = struct.pack("<9I", *fields)[:size] + narrow + wide
    texts = (text for text in ("A description", relative) if text)
    strings = b"".join(struct.pack("<H", len(text)) + text.encode("utf-16-le") for text in texts)
    return header.ljust(76, b"\0") + b"\2\0\0\0" + info + strings


def alias(*parts):
    table = {mac_alias.kBookmarkVolumeName: "Disk", mac_alias.kBookmarkPath: list(parts)}
    records = mac_alias.Bookmark([(1, table)]).to_bytes()[48:]
    header = b"book\0\0\0\0mark\0\0\0\0" + struct.pack("<III", 56, 56, len(records))
    return header.ljust(56, b"\0") + records


LINKS = [
    ("a.lnk", shortcut(path=r"D:\Photos\Été\A.JPG")),
    ("a.lnk", shortcut(path=r"D:\Photos\?t?\a.jpg", wide_path=r"D:\Photos\Été\a.jpg")),
    ("a.lnk", shortcut(relative=r"..\Été\a.jpg")),
    ("a.jpg alias", alias("Volumes", "Photos", "E\u0301te\u0301", "a.jpg")),
]


@pytest.mark.parametrize(("name", "link"), LINKS, ids=range(len(LINKS)))
def test_a_file_that_a_shortcut_or_alias_points_to_is_left_alone(twins, name, link):
    twins.put({f"best/{name}": link}, add=False)
    assert reasons(twins) == [f"{twins.folder / 'best' / name} links to it"]


def test_a_shortcut_to_the_keeper_protects_no_other_file_of_that_name(twins):
    twins.put({"best/a.lnk": shortcut(path=r"D:\kept\a.jpg"), "best/a": alias("kept", "a.jpg")})
    assert twins.index.clean().files == 1


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(link=st.sampled_from(LINKS), place=st.integers(16, 130), junk=st.binary(max_size=4))
def test_a_damaged_shortcut_stops_nothing(twins, link, place, junk):
    rest = link[1][place + len(junk) :] if junk else b""
    twins.put({"best/link": link[1][:place] + junk + rest}, add=False)
    report = twins.index.clean()
    assert report.files + len(report.left) == 1


@needs_posix
def test_a_file_that_a_symbolic_link_points_to_is_left_alone(twins):
    (twins.folder / "kept/favourite.jpg").symlink_to(f"../{SPARE}")
    [problem] = twins.index.clean(apply=True).left
    assert "favourite.jpg links to it" in problem.reason
    assert (twins.folder / "kept/favourite.jpg").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has os.setxattr")
def test_tags_that_the_keeper_lacks_keep_a_file(twins):
    try:
        os.setxattr(twins.folder / SPARE, "user.xdg.tags", b"wedding")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    assert reasons(twins) == [
        "it has tags or a comment in the file manager, which its keeper lacks"
    ]
    os.setxattr(twins.folder / "kept/a.jpg", "user.xdg.tags", b"wedding")
    assert twins.index.clean().files == 1


@pytest.mark.parametrize("name", ["index.sqlite", "index.sqlite-shm"])
def test_a_database_is_never_opened_in_search_of_shortcuts(twins, name):
    """Closing it would drop the locks that this process holds on it, if it is the index's."""
    twins.put({f"best/{name}": shortcut(path=r"D:\Photos\Été\a.jpg")}, add=False)
    assert reasons(twins) == []
