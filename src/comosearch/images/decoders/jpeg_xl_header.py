"""The start of a JPEG XL codestream (ISO/IEC 18181-1), which the decoder does not report."""

from comosearch.images.colour_spaces import D65, PRIMARIES, TRANSFERS, ColourSpace

_RATIOS = {1: (1, 1), 2: (12, 10), 3: (4, 3), 4: (3, 2), 5: (16, 9), 6: (5, 4), 7: (2, 1)}
_WHITES = {10: (1 / 3, 1 / 3), 11: (0.314, 0.351)}
_ALPHA, _SPOT_COLOUR, _COLOUR_FILTER = 0, 2, 5
_GREY, _XYB, _CUSTOM = 1, 2, 2


class CodestreamHeader:
    orientation = 1
    animated = premultiplied = needs_profile = False
    bits = 8
    extra_channels: tuple[int, ...] = ()
    colour_space: ColourSpace | None = None
    """That of the decoded samples, unless it `needs_profile`, which the decoder withholds."""

    def __init__(self, codestream: bytes) -> None:
        if not codestream.startswith(b"\xff\x0a"):
            raise SyntaxError("not a JPEG XL codestream")
        self._unread = int.from_bytes(codestream[2:], "little")
        self.size = self._size()
        if self._take(1):  # All else is as by default.
            return
        if self._take(1):
            self._read_extra_fields()
        self.bits = self._bit_depth()
        self._take(1)
        count = self._choice((0, 0), (1, 0), (2, 4), (1, 12))
        self.extra_channels = tuple(self._extra_channel() for _ in range(count))
        self.colour_space = self._colour_space(lossy=bool(self._take(1)))

    @property
    def has_hidden_channels(self) -> bool:
        """Black ink, depth or selections: the decoder gives only colours and one alpha."""
        return self.extra_channels not in ((), (_ALPHA,))

    def _take(self, bits: int) -> int:
        value, self._unread = self._unread & ((1 << bits) - 1), self._unread >> bits
        return value

    def _choice(self, *codings: tuple[int, int]) -> int:
        """Two bits choose among four pairs of an offset and a number of bits to add to it."""
        offset, bits = codings[self._take(2)]
        return offset + self._take(bits)

    def _enum(self) -> int:
        return self._choice((0, 0), (1, 0), (2, 4), (18, 6))

    def _size(self) -> tuple[int, int]:
        def side() -> int:
            if small:
                return 8 * (1 + self._take(5))
            return self._choice((1, 9), (1, 13), (1, 18), (1, 30))

        small = self._take(1)
        height = side()
        ratio = _RATIOS.get(self._take(3))
        return height * ratio[0] // ratio[1] if ratio else side(), height

    def _read_extra_fields(self) -> None:
        self.orientation = 1 + self._take(3)
        if self._take(1):  # A size to display it at.
            self._size()
        if self._take(1):  # A preview's size.
            in_eighths = (16, 0), (32, 0), (1, 5), (33, 9)
            side = in_eighths if self._take(1) else ((1, 6), (65, 8), (321, 10), (1345, 12))
            self._choice(*side)
            if not self._take(3):
                self._choice(*side)
        self.animated = bool(self._take(1))
        if self.animated:  # Its rate as a fraction, its loops, and whether it has time codes.
            self._choice((100, 0), (1000, 0), (1, 10), (1, 30))
            self._choice((1, 0), (1001, 0), (1, 8), (1, 10))
            self._choice((0, 0), (0, 3), (0, 16), (0, 32))
            self._take(1)

    def _bit_depth(self) -> int:
        if not self._take(1):
            return self._choice((8, 0), (10, 0), (12, 0), (1, 6))
        bits = self._choice((32, 0), (16, 0), (24, 0), (1, 6))
        self._take(4)  # The exponent's share.
        return bits

    def _extra_channel(self) -> int:
        if self._take(1):
            return _ALPHA
        kind = self._enum()
        self._bit_depth()
        self._choice((0, 0), (3, 0), (4, 0), (1, 3))  # Its subsampling, then its name.
        self._take(8 * self._choice((0, 0), (0, 4), (16, 5), (48, 10)))
        if kind == _ALPHA:
            self.premultiplied = bool(self._take(1))
        elif kind == _SPOT_COLOUR:
            self._take(64)
        elif kind == _COLOUR_FILTER:
            self._choice((1, 0), (0, 2), (3, 4), (19, 8))
        return kind

    def _colour_space(self, lossy: bool) -> ColourSpace | None:
        if self._take(1):
            return None
        has_profile, model = self._take(1), self._enum()
        self.needs_profile = bool(has_profile) and not lossy
        if has_profile or model == _XYB:
            # Lossy files are stored in XYB, and libjxl has no way from there to a profile.
            return ColourSpace(transfer=1.0) if lossy and has_profile else None
        code = self._enum()
        white = self._point() if code == _CUSTOM else _WHITES.get(code, D65)
        code = 1 if model == _GREY else self._enum()
        primaries = PRIMARIES.get(code, PRIMARIES[1])
        if code == _CUSTOM:
            primaries = (self._point(), self._point(), self._point())
        transfer = 1e7 / self._take(24) if self._take(1) else TRANSFERS.get(self._enum(), "sRGB")
        return ColourSpace(primaries, white, transfer)

    def _point(self) -> tuple[float, float]:
        x, y = (self._choice((0, 19), (1 << 19, 19), (1 << 20, 20), (1 << 21, 21)) for _ in "xy")
        return ((x >> 1) ^ -(x & 1)) / 1e6, ((y >> 1) ^ -(y & 1)) / 1e6
