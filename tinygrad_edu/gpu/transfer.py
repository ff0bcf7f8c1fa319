"""Copying between a call's arrays and a program's own, with one kernel for them all.

A CUDA graph always uses the same addresses. This kernel looks the call's up in a table.
"""

from collections.abc import Sequence
from typing import Any

import cupy
import numpy as np

CHUNK, LANES = 4096, 256  # this many bytes are copied by this many threads

_copy = cupy.ElementwiseKernel(
    "raw int64 addresses, raw int64 chunks, bool outward",
    "",
    f"""
    ptrdiff_t row = i / {LANES} * 4, lane = i % {LANES}, size = chunks[row + 3];
    long long theirs = addresses[chunks[row]] + chunks[row + 1], ours = chunks[row + 2];
    long long from = outward ? ours : theirs, to = outward ? theirs : ours;
    if ((from | to | size) % 4 == 0)
        for (int k = lane; k < size / 4; k += {LANES}) ((int*)to)[k] = ((int*)from)[k];
    else
        for (int k = lane; k < size; k += {LANES}) ((char*)to)[k] = ((char*)from)[k];
    """,
    "transfer",
    no_return=True,
)


class Transfer:
    def __init__(self, places: Sequence[tuple[int, int, int]], outward: bool) -> None:
        """Each place is one of the call's arrays, how many bytes into it, and how many bytes."""
        self._outward = np.bool_(outward)
        parts = [np.empty((0, 4), np.int64)]
        self._owners = np.repeat(np.arange(len(places)), [-(-n // CHUNK) for *_, n in places])
        for array, offset, size in places:
            at = np.arange(0, size, CHUNK)
            columns = np.broadcast_arrays(array, offset + at, at, np.minimum(size - at, CHUNK))
            parts.append(np.stack(columns, axis=1))
        self._chunks = np.concatenate(parts)
        self._table = cupy.empty(self._chunks.shape, np.int64)

    def point_at(self, own: Sequence[Any]) -> None:
        """Give the program's contiguous array for each place. A recorded copy follows too."""
        self._own, chunks = own, self._chunks.copy()
        chunks[:, 2] += np.array([array.data.ptr for array in own], np.int64)[self._owners]
        self._table.set(chunks)

    def __call__(self, addresses: Any) -> None:
        if len(self._chunks):
            _copy(addresses, self._table, self._outward, size=len(self._chunks) * LANES)
