"""Shortening a first run: a second process compiles the kernels that the first needs last.

Numba compiles one function at a time, whatever the threads. The two meet in its disk cache.
"""

import atexit
import gc
import subprocess
import sys
from contextlib import suppress

from comosearch.common.work import core_count


def start_helper() -> None:
    """It is ended with this process, which compiles for itself whatever is not ready."""
    if core_count() > 1:
        command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
        with suppress(OSError):
            helper = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
            atexit.register(helper.wait)
            atexit.register(helper.kill)


def compile_last_kernels() -> None:
    """Those of CoMo and of verification, which take about as long as all the others."""
    import numpy as np

    from comosearch.como import describe_patches
    from comosearch.matching.local_features import KEYPOINT_BYTES, LocalFeatures
    from comosearch.matching.verification import verify

    describe_patches(np.zeros((80, 80, 3), np.uint8))
    features = LocalFeatures.read(bytes(KEYPOINT_BYTES) + np.ones(3, "<u2").tobytes())
    verify(features, [features])


if __name__ == "__main__":
    gc.disable()
    compile_last_kernels()
