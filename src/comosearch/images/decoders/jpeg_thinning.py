"""Leaving out of a JPEG the coefficients that a decode at an eighth of its size never uses.

That decode takes only the mean of each full-resolution block, yet libjpeg spends most of its time
reading the other coefficients one by one. Here they are skipped several at a time, and libjpeg gets
a far shorter file with the very same pixels at that size. Anything unusual is left as it is.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy import uint8, uint64

from comosearch.common.jit import kernel, lowest_bit, step, swapped_bytes
from comosearch.common.lanes import as_bits, item, lesser, load, repeat, store, total, view

_BASELINE, _EXTENDED, _HUFFMAN, _RESTARTS, _SCAN = 0xC0, 0xC1, 0xC4, 0xDD, 0xDA
_FIRST_RESTART, _END = 0xD0, 0xD9
_SLACK = 512  # Bytes, more than any block takes.
_SPAN = 32

# A table gives, for the next bits, how many to pass, and above those how many coefficients that is.
_LONGEST, _QUICK = 16, 13  # The bits that index a table of single codes, and one of several.
_QUICK_DC = 8  # A block has one DC code, and a small table stays in the cache.
_TABLE = (1 << _LONGEST) + (1 << _QUICK)
_LAST = 128  # As a count of coefficients, this ends the block.


def thinned(data: bytes) -> bytes | None:
    """None unless it is one whole, sequential scan with nothing amiss."""
    segments, place = dict[int, bytes](), 2
    while _SCAN not in segments:
        if data[place : place + 1] != b"\xff" or place + 4 > len(data):
            return None
        code, end = data[place + 1], place + 2 + int.from_bytes(data[place + 2 : place + 4])
        segments[code], place = segments.get(code, b"") + data[place + 4 : end], end
    try:
        plan, tables, units = _plan(segments)
    except (LookupError, ValueError, ZeroDivisionError):
        return None
    interval = int.from_bytes(segments.get(_RESTARTS, b"")[-2:]) or units
    stuffed = np.frombuffer(data, uint8)[place:]
    bits, out = (np.empty(len(stuffed) + 2 * _SLACK, uint8) for _ in range(2))
    ends = np.empty(-(-units // interval), np.int64)
    if not (
        _unstuff(stuffed, bits, ends) and _thin(bits, tables, plan, units, interval, ends, out)
    ):
        return None
    scan, markers = out[: ends[-1]], _FIRST_RESTART + np.arange(len(ends)) % 8
    stuffing, markers[-1] = np.flatnonzero(scan == 0xFF) + 1, _END
    added = np.concatenate([np.zeros_like(stuffing), np.full_like(ends, 0xFF), markers])
    return data[:place] + np.insert(scan, np.concatenate([stuffing, ends, ends]), added).tobytes()


def _plan(segments: dict[int, bytes]) -> tuple[np.ndarray, np.ndarray, int]:
    """A row for each block of a coding unit, their tables, and the number of units.

    A row has where its DC and AC tables start, and the code and length to end it with, if any.
    """
    frame, scan = segments.get(_BASELINE) or segments[_EXTENDED], segments[_SCAN]
    components = np.frombuffer(frame[6:], uint8).reshape(frame[5], 3).astype(int)
    across, down = divmod(components[:, 1], 16) if frame[5] > 1 else np.ones((2, 1), int)
    if frame[0] != 8 or scan[1:-3:2] != frame[6::3] or scan[-3:] != b"\0\x3f\0":
        raise ValueError("not one scan of all components")
    defined, rest = {}, segments[_HUFFMAN]
    while rest:
        size = 17 + sum(rest[1:17])
        defined[rest[0]], rest = rest[:size], rest[size:]
    rows, starts = [], {key: at * _TABLE for at, key in enumerate(defined)}
    for at, chosen in enumerate(scan[2:-3:2]):
        dc, ac = chosen >> 4, 16 | chosen & 15
        ending = _table(defined[ac])[1]
        is_full = across[at] == across.max() and down[at] == down.max()
        rows += [(starts[dc], starts[ac], *(ending if is_full else (0, 0)))] * (
            across[at] * down[at]
        )
    height, width = int.from_bytes(frame[1:3]), int.from_bytes(frame[3:5])
    units = -(-width // (8 * int(across.max()))) * -(-height // (8 * int(down.max())))
    if not units or not 0 < len(rows) <= 10:
        raise ValueError("no blocks, or too many in a unit")
    return np.array(rows, np.int64), np.concatenate([_table(d)[0] for d in defined.values()]), units


@lru_cache(8)
def _table(definition: bytes) -> tuple[np.ndarray, tuple[int, int]]:
    """Both lookups, with 0 for no code; and the code that ends a block, with its length."""
    lengths = np.repeat(np.arange(1, _LONGEST + 1), list(definition[1:17]))
    zeros, size = divmod(np.array(list(definition[17:])), 16)
    counts = np.where((size > 0) | (zeros == 15), zeros + 1, _LAST)
    shares = 1 << _LONGEST - lengths
    spare = (0, (1 << _LONGEST) - int(shares.sum()))
    single = np.pad(np.repeat(lengths + size | counts << 8, shares), spare)
    length = np.pad(np.repeat(lengths, shares), spare, constant_values=_LONGEST)

    quick, most = (_QUICK, _QUICK) if definition[0] >= 16 else (_QUICK_DC, 1)
    several = np.zeros(1 << quick, np.int64)
    for _ in range(most):
        used = several & 0xFF
        following = np.arange(len(several)) << _LONGEST - quick << used & (1 << _LONGEST) - 1
        both = several + single[following]
        fits = (
            (used + length[following] <= quick)
            & (several >> 8 < _LAST)
            & (both >> 8 & _LAST - 1 < 64)
        )
        several = np.where(fits, both, several)
    several[several == 0] = _LAST - 1 << 8  # Too many for any block, so the single code is sought.

    ending = 0, 0
    for at in np.flatnonzero((zeros == 0) & (size == 0))[:1]:
        ending = shares[:at].sum() // shares[at], lengths[at]
    return np.resize(np.concatenate([single, several]), _TABLE).astype(np.uint16), ending


@kernel
def _unstuff(stuffed: np.ndarray, bits: np.ndarray, ends: np.ndarray) -> bool:
    """Copy the scan without its stuffing and markers, and note where each interval ends."""
    taken = given = found = 0
    while taken + 1 < len(stuffed):
        while taken + _SPAN + 1 < len(stuffed):
            span = load(stuffed, taken, _SPAN)
            store(bits, given, span)
            marks = as_bits(span == 0xFF)
            if marks:
                taken, given = taken + lowest_bit(marks), given + lowest_bit(marks)
                break
            taken, given = taken + _SPAN, given + _SPAN
        bits[given], follower = stuffed[taken], stuffed[taken + 1]
        if stuffed[taken] != 0xFF:
            taken, given = taken + 1, given + 1
        elif follower == 0:
            taken, given = taken + 2, given + 1
        else:
            ends[found] = given
            if found == len(ends) - 1:
                return follower == _END
            if follower != _FIRST_RESTART + found % 8:
                return False
            taken, found = taken + 2, found + 1
    return False


@kernel
def _thin(
    bits: np.ndarray,
    tables: np.ndarray,
    plan: np.ndarray,
    units: int,
    interval: int,
    ends: np.ndarray,
    out: np.ndarray,
) -> bool:
    """Places count bits. Each of `ends` comes to be that of its interval in `out`."""
    place = written = pending = 0
    for number in range(len(ends)):
        for _ in range(lesser(interval, units - number * interval)):
            for block in range(len(plan)):
                past, ac = _past_block(bits, place, tables, plan[block, 0], plan[block, 1])
                if past > 8 * ends[number] or written > 8 * (len(out) - _SLACK):
                    return False
                kept = ac if plan[block, 3] else past
                while kept - place > 32:
                    written, pending = _put(out, written, pending, _bits(bits, place, 32), 32)
                    place += 32
                last = _bits(bits, place, kept - place) << plan[block, 3] | plan[block, 2]
                written, pending = _put(out, written, pending, last, kept - place + plan[block, 3])
                place = past
        if place + 7 >> 3 != ends[number]:
            return False
        count = -written & 7
        written, pending = _put(out, written, pending, (1 << count) - 1, count)
        place, ends[number] = 8 * ends[number], written >> 3
    return True


@step
def _past_block(
    bits: np.ndarray, place: int, tables: np.ndarray, dc_table: int, table: int
) -> tuple[int, int]:
    """Where a block ends, or far beyond the scan if a code is unknown; and where its AC begins."""
    window, done = _peek(bits, place), 1
    entry = _entry(tables, dc_table, window, 1, _QUICK_DC)
    window, place = window << uint64(entry & 63), place + (entry & 63)
    begins = place
    while entry and done < 64:
        ahead = _peek(bits, place)  # It is not needed until the table has answered.
        entry = _entry(tables, table, window, done, _QUICK)
        window, place, done = ahead << uint64(entry & 63), place + (entry & 63), done + (entry >> 8)
    return place if entry else 1 << 60, begins


@step
def _entry(tables: np.ndarray, table: int, window: Any, done: int, quick: int) -> Any:
    """For as many of the next codes as are sure to be in a block that has so many `done`."""
    entry = np.int64(item(tables, table + (1 << _LONGEST) + np.int64(window >> uint64(64 - quick))))
    if done + (entry >> 8 & _LAST - 1) < 64:
        return entry
    return np.int64(item(tables, table + np.int64(window >> uint64(64 - _LONGEST))))


@step
def _peek(bits: np.ndarray, place: int) -> Any:
    """At least 57 bits, from the top down."""
    return swapped_bytes(total(view(load(bits, place >> 3, 8), uint64))) << uint64(place & 7)


@step
def _bits(bits: np.ndarray, place: int, count: int) -> Any:
    return np.int64(_peek(bits, place) >> uint64(64 - count))


@step
def _put(out: np.ndarray, written: int, pending: int, value: int, count: int) -> tuple[int, int]:
    """`pending` ends in the bits that were written last."""
    pending = pending << count | value
    word = swapped_bytes(uint64(pending << 63 - (written & 7) - count << 1))
    store(out, written >> 3, view(repeat(word, uint64, 1), uint8))
    return written + count, pending
