"""The patterns that compare a ring's samples with something other than the centre itself."""

import numpy as np

from .encode import uniform
from .jit import helper, kernel
from .median import apply_network, middle_of_3x3, middle_of_5x5, middle_of_17
from .ring import Padded, Ring, difference, index_of, pixels_at
from .ring_patterns import at_least
from .simd import LANES, Array, Vector, full, load, scratch, store, store_clipped


@helper
def _median(slots: Array, network: Array) -> Vector:
    if len(slots) == 9:
        middle_of_3x3(slots)
    elif len(slots) == 17:
        middle_of_17(slots)
    elif len(slots) == 25:
        middle_of_5x5(slots)
    else:
        apply_network(network, slots, full(0, slots))
    return load(slots, (len(slots) // 2, 0))


@kernel
def against_average(padded: Padded, ring: Ring, network: Array | None, tie: float, out: Array) -> None:
    """The centre's bit in `out[0]` and the ring's riu2 code in `out[1]`, against the mean of them all.

    With a network that sorts them, it is their median.
    """
    n_points = len(ring.taps)
    bits, samples = scratch(n_points, LANES, np.uint8), scratch(n_points, LANES, ring.weights)
    slots = scratch(n_points + 1, LANES, ring.weights)
    # The mean is never divided out. What is compared with it is multiplied.
    gain = n_points + 1 if network is None else 1
    for n in range(out.shape[1]):
        for y in range(out.shape[2]):
            for x in range(0, out.shape[3], LANES):
                at = index_of(padded, n, y, x)
                center = pixels_at(padded, at, ring)
                zero = threshold = full(0, center)
                for i in range(n_points):
                    sample = difference(padded, at, ring, i, center)
                    store(samples, (i, 0), sample)
                    if network is None:
                        threshold += sample
                    else:
                        store(slots, (i, 0), sample)
                if network is not None:
                    store(slots, (n_points, 0), zero)
                    threshold = _median(slots, network)
                for i in range(n_points):
                    sample = load(samples, (i, 0)) * gain
                    store(bits, (i, 0), at_least(sample, threshold, center, gain * ring.unit, tie))
                store_clipped(out, (0, n, y, x), at_least(zero, threshold, center, gain * ring.unit, tie))
                store_clipped(out, (1, n, y, x), uniform(bits))


@kernel
def ltp(padded: Padded, ring: Ring, margins: Array, tie: float, out: Array) -> None:
    """The riu2 codes of the samples that are a margin above the centre in `out[0]`, and a margin below in `out[1]`."""
    upper, lower = scratch(len(ring.taps), LANES, np.uint8), scratch(len(ring.taps), LANES, np.uint8)
    for n in range(out.shape[1]):
        margin = full(margins[n], ring.weights)
        for y in range(out.shape[2]):
            for x in range(0, out.shape[3], LANES):
                at = index_of(padded, n, y, x)
                center = pixels_at(padded, at, ring)
                for i in range(len(ring.taps)):
                    change = difference(padded, at, ring, i, center)
                    store(upper, (i, 0), at_least(change, margin, center, ring.unit, tie))
                    store(lower, (i, 0), at_least(0 - margin, change, center, ring.unit, tie))
                store_clipped(out, (0, n, y, x), uniform(upper))
                store_clipped(out, (1, n, y, x), uniform(lower))
