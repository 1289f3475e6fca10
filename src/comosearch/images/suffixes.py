"""What a file's name says that it is."""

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
