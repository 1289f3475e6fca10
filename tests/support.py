"""Pictures to test with, and a way to run the real command."""

import json
import os
import re
import shlex
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import skimage
from PIL import Image, ImageDraw

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
SAMPLES = Path(skimage.__file__).parent / "data"
COMO = [sys.executable, "-m", "comosearch"]
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links, modes or limits")


def files_of_at_most(size):
    """For `preexec_fn`: the process finds the disk full once a file has this size."""
    import resource

    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@cache
def photo(name):
    """One of scikit-image's photographs, such as "coffee.png", as a read-only array."""
    return np.asarray(Image.open(SAMPLES / name).convert("RGB"))


def painting(seed, size=(320, 240)):
    """A grainy picture of random shapes, as a Pillow image. Each seed gives a different one."""
    rng = np.random.default_rng(seed)
    image = Image.new("RGB", size, tuple(rng.integers(256, size=3)))
    draw = ImageDraw.Draw(image)
    for _ in range(120):
        corners = rng.random(2) * size + rng.normal(0, max(size) / 14, (4, 2))
        draw.polygon([tuple(corner) for corner in corners], tuple(rng.integers(256, size=3)))
    grain = rng.normal(0, 3, (size[1], size[0], 1))
    return Image.fromarray((np.asarray(image) + grain).clip(0, 255).astype(np.uint8))


def save(image, path, **options):
    """Write an array or a Pillow image, making its folder, and return the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(path, **options)
    return path


def como(*arguments, status=0, **options):
    """Run the command in a new process, and check its exit status."""
    command = [*COMO, *(os.fspath(a) if isinstance(a, Path) else str(a) for a in arguments)]
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == status, result.stderr
    return result


def como_json(*arguments, **options):
    """Run the command with --json, and return an object for each line."""
    return [json.loads(line) for line in como(*arguments, "--json", **options).stdout.splitlines()]


def run_examples(page, folder):
    """Run a page's `como` commands and Python blocks in `folder`, as home, and count them."""
    text, count = (ROOT / "docs" / page).read_text("utf-8"), 0
    options = {"cwd": folder, "env": os.environ | {"HOME": str(folder)}}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.S):
        if language == "python":
            subprocess.run([sys.executable, "-c", code], check=True, **options)
            count += 1
        for line in re.findall(r"^como (?!serve)(.*)", code, re.M):
            como(*shlex.split(line, comments=True), **options)
            count += 1
    return count
