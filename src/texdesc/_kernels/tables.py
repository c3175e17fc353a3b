"""Looking values up: in a table, among cuts, and in a hash table."""

import numpy as np

from .jit import helper, kernel
from .simd import LANES, Array, cast, full, load_clipped, store_clipped

_RUN = 8  # A loop of fixed length is unrolled.
_FIBONACCI = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, which scatters similar keys.
#: In a hash table, the key of an unused slot.
UNUSED = 2**32 - 1


@kernel
def look_up(codes: Array, table: Array, out: Array) -> None:
    """`table[codes]` for flat arrays, without NumPy's conversion of the codes to 64 bits."""
    for start in range(0, len(codes) - _RUN + 1, _RUN):
        for i in range(_RUN):
            out[np.uintp(start + i)] = table[codes[np.uintp(start + i)]]
    for i in range(len(codes) - len(codes) % _RUN, len(codes)):
        out[i] = table[codes[i]]


@kernel
def add_by_table(counts: Array, table: Array, out: Array) -> None:
    """Add each column `i` of the counts to column `table[i]` of `out`."""
    for row in range(len(counts)):
        for i in range(len(table)):
            out[row, table[i]] += counts[row, i]


@kernel
def count_cuts(values: Array, cuts: Array, out: Array) -> None:
    """For each row of values, how many of that row's cuts each has reached."""
    for n in range(len(values)):
        for x in range(0, values.shape[1], LANES):
            some, count = load_clipped(values, (n, x)), full(0, np.int64)
            for cut in cuts[n]:
                count += cast(some >= cut, count)
            store_clipped(out, (n, x), count)


@helper
def _slot(key: int, slots: Array) -> np.uint64:
    """Where the key is in a hash table, or where it would go. A row holds a key and its number."""
    last = np.uint64(len(slots) - 1)
    scattered = np.uint64(key) * _FIBONACCI >> np.uint64(32)
    slot = scattered * np.uint64(len(slots)) >> np.uint64(32)  # Its highest bits are the best scattered.
    # One test for "neither the key nor unused", since a branch between those two cannot be predicted.
    while np.uint64(slots[slot, 0] ^ key) * np.uint64(slots[slot, 0] ^ UNUSED):
        slot = (slot + np.uint64(1)) & last
    return slot


@kernel
def fill_hash_table(keys: Array, slots: Array) -> None:
    """Number the keys, in a table of unused slots whose length is a power of two."""
    for number in range(len(keys)):
        slot = _slot(keys[number], slots)
        slots[slot, 0], slots[slot, 1] = keys[number], number


@kernel
def find_keys(keys: Array, slots: Array, out: Array) -> None:
    """Each key's number, or that of the unused slots."""
    for i in range(len(keys)):
        out[i] = slots[_slot(keys[i], slots), 1]
