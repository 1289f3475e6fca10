"""Small benchmark sets to test with, and a way to run a page's examples."""

import os
import sys

from tests.support import painting, save

SIZE = (96, 88)


def empty_files(folder, *names):
    """Files that only need names, because nothing decodes them."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def views_of_scenes(folder, name=lambda scene, view: f"{scene}/{view}.png", scenes=6, views=4):
    """Views of one scene overlap and differ in exposure, so retrieval is good but not perfect."""
    for scene in range(scenes):
        whole = painting(scene, (170, 130))
        for view in range(views):
            left, top = 22 * view, 13 * view
            crop = whole.crop((left, top, left + SIZE[0], top + SIZE[1]))
            exposed = crop.point([round(v * (1 - 0.1 * view)) for v in range(256)] * 3)
            save(exposed, folder / name(scene, view))
    return folder


def published_sets(folder):
    """Stand-ins for the two downloads, laid out as the docs have them."""
    views_of_scenes(folder / "ukbench", lambda s, v: f"full/ukbench{4 * s + v:05}.jpg")
    views_of_scenes(folder / "ucid", lambda s, v: f"ucid{3 * s + v + 1:05}.tif", 8, 3)
    lines = (f"ucid{n + 1:05}.png{'' if n % 3 else ':'}\n" for n in range(24))
    (folder / "ucid/ucid.v2.groundtruth.txt").write_text("".join(lines))
    return folder


def without_matplotlib(folder):
    """An environment in which Matplotlib seems not to be installed."""
    (folder / "sitecustomize.py").write_text("import sys; sys.modules['matplotlib'] = None")
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [folder, *sys.path]))}
