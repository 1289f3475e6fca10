"""What a photo costs to index in each format: python -m benchmarks.formats DATA"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import imagecodecs
import numpy as np
from PIL import Image

from benchmarks.measure import print_headings, print_row
from benchmarks.targets import large_photos
from comosearch import load_image
from comosearch.index.ingest.describing import Described, Job, describe_files
from comosearch.model import choose_model
from tests.images.making import dng, encoded, psd

KINDS = {
    "JPEG": lambda rgb: encoded(rgb, "JPEG", quality=95),
    "DNG with a full-size preview": lambda rgb: dng(rgb, rgb),
    "DNG with a 1,620-pixel preview": lambda rgb: dng(
        rgb, np.asarray(Image.fromarray(rgb).resize((1620, 1080)))
    ),
    "DNG with no preview": dng,
    "JPEG XL": lambda rgb: imagecodecs.jpegxl_encode(rgb, distance=1, effort=3),
    "JPEG 2000": lambda rgb: encoded(rgb, "JPEG2000", quality_layers=[20], irreversible=True),
    "PSD": lambda rgb: psd(rgb.transpose(2, 0, 1), packed=True),
}


def processor_seconds(model, path):
    """To hash, decode and describe a file, in the fastest of five passes."""
    times = []
    for _ in range(5):
        started = time.process_time()
        [result] = describe_files(model, [Job(str(path))])
        times.append(time.process_time() - started)
        assert isinstance(result, Described), result
    return min(times)


def main(data):
    model, seconds = choose_model("default", None), {}
    with TemporaryDirectory() as scratch:
        large_photos(data, folder := Path(scratch, "photos"), 1, size=(6000, 4000))
        rgb = load_image(path := next(folder.iterdir()))
        print_headings("A 24-megapixel photo as", "File", "Processor time", "Against the JPEG")
        for kind, write in KINDS.items():
            size = path.write_bytes(write(rgb))
            seconds[kind] = processor_seconds(model, path)
            cost = f"{seconds[kind] * 1000:.0f} ms", f"{seconds[kind] / seconds['JPEG']:.1f}"
            print_row(kind, f"{size / 1e6:.0f} MB", *cost)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
