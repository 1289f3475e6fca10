"""What a file's name says that it is."""

from importlib.util import find_spec

RAW_SUFFIXES = (
    *(".3fr", ".arq", ".arw", ".bay", ".cr2", ".cr3", ".crw", ".cs1", ".dcr", ".dcs"),
    *(".dng", ".drf", ".erf", ".fff", ".gpr", ".iiq", ".k25", ".kdc", ".mdc", ".mef", ".mos"),
    *(".mrw", ".nef", ".nrw", ".orf", ".ori", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf"),
    *(".srw", ".x3f"),
)
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".tif", ".tiff", ".webp", ".gif"),
    *(".heic", ".heif", ".hif", ".avif", ".bmp", ".pnm", ".ppm", ".pgm", ".pbm", ".jxl", ".jp2"),
    *(".j2k", ".j2c", ".jpf", ".jpx", ".psd", ".psb"),
    *RAW_SUFFIXES,
)
"""A file with one of these is reported if it cannot be read. Others are tried quietly."""

VIDEO_SUFFIXES = (
    *(".3g2", ".3gp", ".asf", ".avi", ".braw", ".dv", ".flv", ".insv", ".lrv", ".m2t", ".m2ts"),
    *(".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".r3d", ".vob"),
    *(".webm", ".wmv"),
)
DATABASE_SUFFIXES = (".sqlite", ".sqlite-shm", ".sqlite-wal")
"""Never opened. Closing one would release this process's locks on it, and could damage it."""


def suffixes_without_a_decoder() -> tuple[str, ...]:
    """Those that need a part of the `formats` extra which is not installed."""
    needs = {"rawpy": RAW_SUFFIXES, "imagecodecs": (".jxl",)}
    return tuple(each for module in needs if find_spec(module) is None for each in needs[module])
