"""Comparison networks: fixed lists of pairs that, put in order one after another, sort without a branch."""

import functools
from collections.abc import Iterable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .simd import LANES, REGISTER_BITS, VectorType, emit_extreme

Pairs = list[tuple[int, int]]


def sorting_network(n: int) -> Pairs:
    """Batcher's merge exchange for `n` values."""
    pairs: Pairs = []
    top = 1 << (n - 1).bit_length() - 1
    for level in range(top.bit_length()):
        bit = top >> level
        distance, side, span = bit, 0, top
        while distance:
            pairs += [(i, i + distance) for i in range(n - distance) if i & bit == side]
            distance, side, span = span - bit, bit, span // 2
    return pairs


@functools.cache
def selection_network(n: int, ranks: Iterable[int]) -> Pairs:
    """The part of a sort of `n` values that settles these ranks."""
    needed, kept = set(ranks), []
    for pair in reversed(sorting_network(n)):
        if not needed.isdisjoint(pair):
            needed.update(pair)
            kept.append(pair)
    return kept[::-1]


def unrolled_selection(n: int, ranks: range) -> Any:
    """A function for kernels that settles these ranks of `n` slots, in straight-line code that stays in registers."""

    @intrinsic
    def select(_typing: Any, slots: Any) -> Any:
        vector = VectorType(slots.dtype, REGISTER_BITS // slots.dtype.bitwidth)
        steps_a_slot = LANES // vector.lanes

        def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
            data = context.make_array(slots)(context, builder, args[0]).data
            first = builder.bitcast(data, context.get_value_type(vector).as_pointer())
            with cgutils.for_range(builder, cgutils.intp_t(steps_a_slot)) as loop:
                places = [
                    builder.gep(first, [builder.add(loop.index, cgutils.intp_t(i * steps_a_slot))]) for i in range(n)
                ]
                values = [builder.load(place) for place in places]
                for low, high in selection_network(n, ranks):
                    a, b = values[low], values[high]
                    values[low] = emit_extreme("min", builder, vector, a, b)
                    values[high] = emit_extreme("max", builder, vector, a, b)
                for rank in ranks:
                    builder.store(values[rank], places[rank])

        return types.none(slots), emit

    return select
