"""Colour spaces that a file names by their numbers (ITU-T H.273), rather than by a profile."""

from dataclasses import dataclass
from functools import cache
from typing import Literal, Self

import numpy as np
from PIL import Image

Point = tuple[float, float]
Transfer = Literal["sRGB", "PQ", "HLG"] | float
"""A named curve, or a gamma."""

D65 = (0.3127, 0.329)
_P3 = ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06))
# Viewers show television's older primaries and curves as sRGB, so those are not listed.
PRIMARIES: dict[int, tuple[Point, ...]] = {
    1: ((0.64, 0.33), (0.3, 0.6), (0.15, 0.06)),
    9: ((0.708, 0.292), (0.17, 0.797), (0.131, 0.046)),
    11: _P3,
    12: _P3,
}
TRANSFERS: dict[int, Transfer] = {4: 2.2, 5: 2.8, 8: 1.0, 16: "PQ", 17: 2.6, 18: "HLG"}

_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
_WHITE_NITS = 203  # ITU-R BT.2408: a sheet of paper in an HDR picture.
_HLG_NITS, _HLG_GAMMA = 1000, 1.2
_KNEE = 0.75
_LEVELS = 1 << 14


@dataclass(frozen=True)
class ColourSpace:
    primaries: tuple[Point, ...] = PRIMARIES[1]
    white: Point = D65
    transfer: Transfer = "sRGB"

    @classmethod
    def coded(cls, primaries: int, transfer: int) -> Self:
        """The colour space of an `nclx` box or a `cICP` chunk."""
        white = (0.314, 0.351) if primaries == 11 else D65
        return cls(PRIMARIES.get(primaries, PRIMARIES[1]), white, TRANSFERS.get(transfer, "sRGB"))

    @property
    def is_hdr(self) -> bool:
        return self.transfer in ("PQ", "HLG")

    def to_srgb(self, image: Image.Image, brightest: int) -> Image.Image:
        """Convert an RGB image. Highlights up to the sample `brightest` are fitted below white."""
        curve = _linear_light(self.transfer)
        light, peak = curve[np.asarray(image)], float(curve[brightest])
        if self.transfer == "HLG":  # It codes the scene's light, to which a display adds contrast.
            luminance = light @ _to_xyz(self.primaries, self.white)[1].astype(np.float32)
            gain = _HLG_NITS / _WHITE_NITS
            light *= gain * luminance.clip(0)[..., None] ** (_HLG_GAMMA - 1)
            peak = gain * peak**_HLG_GAMMA
        if peak > 1:  # Reinhard's curve above the knee, which reaches white at the peak.
            over, top = (light - _KNEE).clip(0) / (1 - _KNEE), (peak - _KNEE) / (1 - _KNEE)
            light = light.clip(0, _KNEE) + (1 - _KNEE) * over * (1 + over / top**2) / (1 + over)
        light = light @ self._matrix().T
        levels = np.rint(light.clip(0, 1) * (_LEVELS - 1)).astype(np.uint16)
        return Image.fromarray(_srgb_samples()[levels])

    def _matrix(self) -> np.ndarray:
        cones = (_BRADFORD @ _xyz(D65)) / (_BRADFORD @ _xyz(self.white))
        adapted = np.linalg.solve(_BRADFORD, cones[:, None] * _BRADFORD)
        to_xyz = adapted @ _to_xyz(self.primaries, self.white)
        return np.linalg.solve(_to_xyz(PRIMARIES[1], D65), to_xyz).astype(np.float32)


def _xyz(point: Point) -> np.ndarray:
    x, y = point
    return np.array([x, y, 1 - x - y]) / y


def _to_xyz(primaries: tuple[Point, ...], white: Point) -> np.ndarray:
    corners = np.array([(x, y, 1 - x - y) for x, y in primaries]).T
    return corners * np.linalg.solve(corners, _xyz(white))


def _linear_light(transfer: Transfer) -> np.ndarray:
    """The light for each 8-bit sample."""
    signal = np.linspace(0, 1, 256)
    if transfer == "sRGB":
        light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    elif transfer == "PQ":
        root = signal ** (32 / 2523)
        share = ((root - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305)
        light = share * 10_000 / _WHITE_NITS
    elif transfer == "HLG":
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(signal <= 0.5, signal**2 / 3, upper)
    else:
        light = signal**transfer
    return light.astype(np.float32)


@cache
def _srgb_samples() -> np.ndarray:
    """The nearest 8-bit sample to each level of light."""
    samples = np.interp(np.linspace(0, 1, _LEVELS), _linear_light("sRGB"), np.arange(256))
    return np.rint(samples).astype(np.uint8)
