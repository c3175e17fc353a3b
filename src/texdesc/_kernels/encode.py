"""Turning the bits around a ring into a code.

`bits` has a row for each sample, counter-clockwise from east, with a 0 or a 1 for each lane.
"""

from .jit import helper, kernel
from .simd import LANES, Array, Vector, cast, full, load, minimum, scratch, store, where

#: The encodings. Each but the last is named after its function, and that is the number of ones.
PATTERN, LEAST_ROTATION, UNIFORM, NRI_UNIFORM, SMOOTHED_UNIFORM, NOISE_TOLERANT, ONES = range(7)


@helper
def pattern(bits: Array, like: Array) -> Vector:
    """The bits as a binary number, in the dtype of `like`."""
    code = full(0, like)
    for i in range(len(bits) - 1, -1, -1):
        code = code + code + cast(load(bits, (i, 0)), like)
    return code


@helper
def least_rotation(code: Vector, n_bits: int) -> Vector:
    least = code
    for _ in range(n_bits - 1):
        code = (code >> 1) | ((code & 1) << (n_bits - 1))
        least = minimum(least, code)
    return least


@helper
def ones_and_changes(bits: Array) -> tuple[Vector, Vector]:
    """The number of ones, and of changes between 0 and 1 around the ring. A pattern with at most 2 is uniform."""
    ones = changes = full(0, bits)
    previous = load(bits, (len(bits) - 1, 0))
    for i in range(len(bits)):
        bit = load(bits, (i, 0))
        ones += bit
        changes += bit ^ previous
        previous = bit
    return ones, changes


@helper
def uniform(bits: Array) -> Vector:
    """riu2: the number of ones of a uniform pattern, and one more code for all the others."""
    ones, changes = ones_and_changes(bits)
    return where(changes > 2, len(bits) + 1, ones)


@helper
def nri_uniform(bits: Array, like: Array) -> Vector:
    """A code for each length and position of the run of ones, in scikit-image's order."""
    n_bits = len(bits)
    ones, changes = ones_and_changes(bits)
    turns_to_run = full(0, bits)
    for i in range(1, n_bits):
        run_starts_here = load(bits, (i, 0)) > load(bits, (i - 1, 0))
        turns_to_run = where(run_starts_here, n_bits - i, turns_to_run)
    code = 1 + (cast(ones, like) - 1) * n_bits + cast(turns_to_run, like)
    return where(changes > 2, n_bits * (n_bits - 1) + 2, where(ones == 0, 0, code))


@helper
def _smooth(bits: Array) -> None:
    """Replace each bit by the majority of itself and its two neighbours, as they all were before."""
    first, previous = load(bits, (0, 0)), load(bits, (len(bits) - 1, 0))
    for i in range(len(bits)):
        bit, following = load(bits, (i, 0)), load(bits, (i + 1, 0)) if i + 1 < len(bits) else first
        store(bits, (i, 0), (previous + bit + following) >> 1)
        previous = bit


@helper
def smoothed_uniform(bits: Array) -> Vector:
    _smooth(bits)
    return uniform(bits)


@helper
def noise_tolerant(bits: Array) -> Vector:
    """After smoothing: the ones of one run, then the ones of two runs, and then the number of any more runs."""
    _smooth(bits)
    ones, changes = ones_and_changes(bits)
    return where(changes <= 2, ones, where(changes == 4, len(bits) - 1 + ones, 2 * len(bits) - 5 + (changes >> 1)))


@helper
def encode(bits: Array, encoding: int, like: Array) -> Vector:
    """The codes, in the dtype of `like`. The bits may be overwritten."""
    if encoding == UNIFORM:
        return cast(uniform(bits), like)
    if encoding == NRI_UNIFORM:
        return nri_uniform(bits, like)
    if encoding == SMOOTHED_UNIFORM:
        return cast(smoothed_uniform(bits), like)
    if encoding == NOISE_TOLERANT:
        return cast(noise_tolerant(bits), like)
    if encoding == ONES:
        return cast(ones_and_changes(bits)[0], like)
    code = pattern(bits, like)
    return least_rotation(code, len(bits)) if encoding == LEAST_ROTATION else code


@kernel
def tabulate_uniform(table: Array) -> None:
    """The riu2 code of each pattern of eight bits."""
    bits = scratch(8, LANES, table)
    for start in range(0, 256, LANES):
        for i in range(8):
            for lane in range(LANES):
                bits[i, lane] = (start + lane) >> i & 1
        store(table, start, uniform(bits))
