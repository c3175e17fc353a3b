"""Portable vectors for numba kernels.

A vector holds one value for each of a run of pixels, its *lanes*. It takes the arithmetic, comparison
and bitwise operators, lane by lane, with another vector of its type or with a scalar. Unlike numba's
scalars, it never widens by itself. LLVM splits a vector into whatever registers the CPU has, and no
operation is reordered, or fused unasked, so the results are the same everywhere.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array
from numba.np.numpy_support import as_dtype


def _register_bits() -> int:
    """The width of the vector registers that numba compiles for. Narrower ones than AVX2's work as half of those."""
    features = binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return 512 if "+avx512bw" in features else 256


REGISTER_BITS = _register_bits()
#: The default number of lanes: bytes fill one register, and 32-bit values four. No result depends on it.
LANES = REGISTER_BITS // 8
_CACHE_LINE_BITS = 512

Vector: TypeAlias = Any
Array: TypeAlias = Any

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


class VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.is_float = isinstance(dtype, types.Float)
        self.is_signed = getattr(dtype, "signed", False)
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _call(builder: Any, name: str, result: Any, *args: Any, assuming: tuple[str, ...] = ()) -> Any:
    """Call the LLVM intrinsic `name` for the vector type of the first argument."""
    element = args[0].type.element.intrinsic_name
    signature = ir.FunctionType(result, [arg.type for arg in args])
    full_name = f"llvm.{name}.v{args[0].type.count}{element}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), args, fastmath=assuming)


def _slice(builder: Any, vector: Any, start: int, lanes: int) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, lanes)(list(range(start, start + lanes))))


def _bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), _INT64)


def _as_vector(context: Any, builder: Any, value: Any, source: Any, target: VectorType) -> Any:
    """Convert a vector's lanes to the target's dtype, or repeat a scalar in each of them."""
    llvm_type = context.get_value_type(target)
    if source == target:
        return value
    if not isinstance(source, VectorType):
        scalar = context.cast(builder, value, source, target.dtype)
        first = builder.insert_element(llvm_type(ir.Undefined), scalar, _INT32(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT32, target.lanes)(None))
    widens = getattr(source.dtype, "bitwidth", 1) < target.dtype.bitwidth
    if source.is_float and target.is_float:
        convert = builder.fpext if widens else builder.fptrunc
    elif source.is_float:
        convert = builder.fptosi if target.is_signed else builder.fptoui
    elif target.is_float:
        convert = builder.sitofp if source.is_signed else builder.uitofp
    elif widens:
        convert = builder.sext if source.is_signed else builder.zext
    else:
        convert = builder.trunc
    return value if value.type == llvm_type else convert(value, llvm_type)


# Operators


def _define(function: Any, emit: Callable[..., Any], *, gives_mask: bool = False) -> Any:
    """Give `function` a lane-by-lane meaning for two vectors, or a vector and a scalar."""

    @type_callable(function)
    def infer(_context: Any) -> Any:
        def result(a: Any, b: Any) -> Any:
            vectors = {operand for operand in (a, b) if isinstance(operand, VectorType)}
            if len(vectors) != 1:
                return None
            vector = vectors.pop()
            return VectorType(types.boolean, vector.lanes) if gives_mask else vector

        return result

    @lower_builtin(function, VectorType, VectorType)
    @lower_builtin(function, VectorType, types.Number)
    @lower_builtin(function, VectorType, types.Boolean)
    @lower_builtin(function, types.Number, VectorType)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = next(arg for arg in signature.args if isinstance(arg, VectorType))
        a, b = (_as_vector(context, builder, *pair, vector) for pair in zip(args, signature.args, strict=True))
        return emit(builder, vector, a, b)

    return function


def _instruction(for_integers: str, for_floats: str = "") -> Callable[..., Any]:
    return lambda builder, vector, a, b: getattr(builder, for_floats if vector.is_float else for_integers)(a, b)


def _emit_comparison(symbol: str, builder: Any, vector: VectorType, a: Any, b: Any) -> Any:
    if vector.is_float:
        return builder.fcmp_ordered(symbol, a, b)
    return (builder.icmp_signed if vector.is_signed else builder.icmp_unsigned)(symbol, a, b)


for _name, _emit in {
    "add": _instruction("add", "fadd"),
    "sub": _instruction("sub", "fsub"),
    "mul": _instruction("mul", "fmul"),
    "truediv": _instruction("", "fdiv"),
    "and": _instruction("and_"),
    "or": _instruction("or_"),
    "xor": _instruction("xor"),
    "lshift": _instruction("shl"),
    "rshift": _instruction("lshr"),
}.items():
    _define(getattr(operator, f"__{_name}__"), _emit)
    _define(getattr(operator, f"__i{_name}__"), _emit)

for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define(getattr(operator, _name), functools.partial(_emit_comparison, _symbol), gives_mask=True)


@type_callable(operator.invert)
def _infer_invert(_context: Any) -> Any:
    return lambda a: a if isinstance(a, VectorType) else None


@lower_builtin(operator.invert, VectorType)
def _lower_invert(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
    return builder.not_(args[0])


def minimum(a: Vector, b: Vector) -> Vector:
    """The lesser of each pair of lanes, neither of which may be NaN."""


def maximum(a: Vector, b: Vector) -> Vector:
    """The greater of each pair of lanes, neither of which may be NaN."""


def excess(a: Vector, b: Vector) -> Vector:
    """`a - b`, except that unsigned lanes stop at 0 and do not wrap around."""


def emit_extreme(which: str, builder: Any, vector: VectorType, a: Any, b: Any) -> Any:
    """The "min" or the "max". A comparison and a selection could become a masked store, which is slow on AMD's CPUs."""
    if vector.is_float:
        return _call(builder, f"{which}num", a.type, a, b, assuming=("nnan", "nsz"))
    return _call(builder, f"s{which}" if vector.is_signed else f"u{which}", a.type, a, b)


_define(minimum, functools.partial(emit_extreme, "min"))
_define(maximum, functools.partial(emit_extreme, "max"))
_define(
    excess,
    lambda builder, vector, a, b: builder.fsub(a, b) if vector.is_float else _call(builder, "usub.sat", a.type, a, b),
)


@intrinsic
def absolute(_typing: Any, vector: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        if vector.is_float:
            return _call(builder, "fabs", args[0].type, args[0])
        return _call(builder, "abs", args[0].type, args[0], cgutils.false_bit) if vector.is_signed else args[0]

    return vector(vector), emit


@intrinsic
def sqrt(_typing: Any, vector: Any) -> Any:
    return vector(vector), lambda _, builder, __, args: _call(builder, "sqrt", args[0].type, args[0])


@intrinsic
def multiply_add(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`. Floats are rounded once, on every CPU. `b` may be a scalar."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        factor = _as_vector(context, builder, args[1], b, a)
        if a.is_float:
            return _call(builder, "fma", args[0].type, args[0], factor, args[2])
        return builder.add(builder.mul(args[0], factor), args[2])

    return a(a, b, c), emit


@intrinsic
def where(_typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """As `np.where`. One of the two values may be a scalar."""
    vector = chosen if isinstance(chosen, VectorType) else other

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        a = _as_vector(context, builder, args[1], chosen, vector)
        return builder.select(args[0], a, _as_vector(context, builder, args[2], other, vector))

    return vector(mask, chosen, other), emit


# Making and converting vectors. A `like` argument is a dtype, or an array or vector that has it.


def _lanes(lanes: Any) -> int:
    """The number of lanes that a constant, a vector, or an omitted argument stands for."""
    if isinstance(lanes, VectorType):
        return lanes.lanes
    return lanes.literal_value if isinstance(lanes, types.IntegerLiteral) else LANES


@intrinsic(prefer_literal=True)
def full(_typing: Any, value: Any, like: Any, lanes: Any = None) -> Any:
    """A vector with the scalar `value` in every lane."""
    vector = VectorType(like.dtype, _lanes(like if lanes is None else lanes))
    signature = vector(value, like, lanes or types.none)
    return signature, lambda context, builder, _, args: _as_vector(context, builder, args[0], value, vector)


@intrinsic
def cast(_typing: Any, vector: Any, like: Any) -> Any:
    result = VectorType(like.dtype, vector.lanes)
    return result(vector, like), lambda context, builder, _, args: _as_vector(context, builder, args[0], vector, result)


@intrinsic
def limits(_typing: Any, like: Any) -> Any:
    """The least and the greatest value of a dtype: the infinities, for floats."""
    dtype = as_dtype(like.dtype)
    ends = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    pair = types.UniTuple(like.dtype, 2)

    def emit(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        return context.make_tuple(builder, pair, [context.get_constant(like.dtype, end) for end in ends])

    return pair(like), emit


@intrinsic
def is_float(_typing: Any, like: Any) -> Any:
    """Whether the dtype is a float. This is a constant, so the branch not taken costs nothing."""
    answer = isinstance(like.dtype, types.Float)
    return types.boolean(like), lambda *_: cgutils.true_bit if answer else cgutils.false_bit


@intrinsic
def is_double(_typing: Any, like: Any) -> Any:
    """As `is_float`, for float64 alone."""
    return types.boolean(like), lambda *_: cgutils.true_bit if like.dtype == types.float64 else cgutils.false_bit


@intrinsic
def cache_line(_typing: Any, like: Any) -> Any:
    """A vector of zeros that fills one line of the cache, and its number of lanes."""
    vector = VectorType(like.dtype, _CACHE_LINE_BITS // like.dtype.bitwidth)
    pair = types.Tuple([vector, types.intp])

    def emit(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        return context.make_tuple(builder, pair, [context.get_value_type(vector)(None), _INT64(vector.lanes)])

    return pair(like), emit


# Masks and reductions


@intrinsic(prefer_literal=True)
def first_lanes(_typing: Any, count: Any, lanes: Any = None) -> Any:
    """A mask of the first `count` lanes. The count may exceed them, but not be negative."""
    mask = VectorType(types.boolean, _lanes(lanes))

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        most = _INT64(mask.lanes)
        clipped = builder.select(builder.icmp_signed("<", args[0], most), args[0], most)
        limit = _as_vector(context, builder, clipped, types.intp, VectorType(types.int8, mask.lanes))
        return builder.icmp_signed("<", limit.type(list(range(mask.lanes))), limit)

    return mask(types.intp, lanes or types.none), emit


@intrinsic
def to_bits(_typing: Any, mask: Any) -> Any:
    """A mask as a `uint64`, with lane 0 in the lowest bit."""
    return types.uint64(mask), lambda _, builder, __, args: _bits(builder, args[0])


@intrinsic
def lowest_lane(_typing: Any, bits: Any) -> Any:
    """The first lane that is set in such bits, of which there must be one."""
    return types.intp(types.uint64), lambda _, builder, __, args: builder.cttz(args[0], cgutils.true_bit)


@intrinsic
def any_lane(_typing: Any, mask: Any) -> Any:
    return types.boolean(mask), lambda _, builder, __, args: _call(builder, "vector.reduce.or", ir.IntType(1), args[0])


@intrinsic
def total(_typing: Any, vector: Any) -> Any:
    """The sum of a float vector's lanes, taken by halves."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        sums = args[0]
        while (half := sums.type.count // 2) > 0:
            sums = builder.fadd(_slice(builder, sums, 0, half), _slice(builder, sums, half, half))
        return builder.extract_element(sums, _INT32(0))

    return vector.dtype(vector), emit


# Memory. An index is an integer or a tuple, as for one element of a C-contiguous array.


def _locate(context: Any, builder: Any, signature: Any, args: Any, lanes: int) -> tuple[Any, Any]:
    """The address of `array[index]`, and the number of elements from there to the end of the row."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    if isinstance(index_type, types.BaseTuple):
        parts = list(zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True))
    else:
        parts = [(args[1], index_type)]
    index = [context.cast(builder, part, part_type, types.intp) for part, part_type in parts]
    check = context.enable_boundscheck
    address = cgutils.get_item_pointer(context, builder, array_type, array, index, boundscheck=check)
    width = cgutils.unpack_tuple(builder, array.shape)[-1]
    if check:
        cgutils.do_boundscheck(context, builder, builder.add(index[-1], _INT64(lanes - 1)), width)
    return address, builder.sub(width, index[-1])


@intrinsic(prefer_literal=True)
def load(_typing: Any, array: Any, index: Any, lanes: Any = None) -> Any:
    """The vector that starts at `array[index]`. It must lie within the row."""
    vector = VectorType(array.dtype, _lanes(lanes))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, _ = _locate(context, builder, signature, args, vector.lanes)
        return builder.load(builder.bitcast(address, context.get_value_type(vector).as_pointer()), align=1)

    return vector(array, index, lanes or types.none), emit


@intrinsic(prefer_literal=True)
def load_clipped(_typing: Any, array: Any, index: Any, lanes: Any = None) -> Any:
    """As `load`, but lanes past the end of the row are 0."""
    vector = VectorType(array.dtype, _lanes(lanes))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, room = _locate(context, builder, signature, args, 1)
        llvm_type = context.get_value_type(vector)
        spare = cgutils.alloca_once(builder, llvm_type)
        fits = builder.icmp_signed(">=", room, _INT64(vector.lanes))
        with builder.if_then(builder.not_(fits), likely=False):
            builder.store(llvm_type(None), spare)
            cgutils.raw_memcpy(builder, spare, address, room, vector.dtype.bitwidth // 8)
        return builder.load(builder.select(fits, builder.bitcast(address, spare.type), spare), align=1)

    return vector(array, index, lanes or types.none), emit


def _define_store(*, clipped: bool) -> Any:
    def store(_typing: Any, array: Any, index: Any, vector: Any) -> Any:
        stored = VectorType(array.dtype, vector.lanes)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            address, room = _locate(context, builder, signature, args, 1 if clipped else vector.lanes)
            value = _as_vector(context, builder, args[2], vector, stored)
            fits = builder.icmp_signed(">=", room, _INT64(vector.lanes)) if clipped else cgutils.true_bit
            with builder.if_else(fits, likely=True) as (whole, part):
                with whole:
                    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1)
                with part:
                    spare = cgutils.alloca_once_value(builder, value)
                    cgutils.raw_memcpy(builder, address, spare, room, array.dtype.bitwidth // 8)

        return types.none(array, index, vector), emit

    return intrinsic(store)


#: Write a vector at `array[index]`, in the array's dtype. It must lie within the row.
store = _define_store(clipped=False)
#: As `store`, but lanes past the end of the row are dropped.
store_clipped = _define_store(clipped=True)


@intrinsic
def store_chosen(_typing: Any, array: Any, index: Any, vector: Any, mask: Any) -> Any:
    """Write the chosen lanes one after another, and return their number. The whole vector must fit in the row."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, _ = _locate(context, builder, signature, args, vector.lanes)
        values, chosen = args[2:]
        if REGISTER_BITS == 512:
            count = _INT64(0)
            for start in range(0, vector.lanes, 16):  # The most that every such CPU compresses in one step.
                some, mask = (_slice(builder, whole, start, 16) for whole in (values, chosen))
                packed = _call(builder, "experimental.vector.compress", some.type, some, mask, some.type(ir.Undefined))
                builder.store(packed, builder.bitcast(builder.gep(address, [count]), some.type.as_pointer()), align=1)
                count = builder.add(count, builder.ctpop(_bits(builder, mask)))
            return count
        # Without that instruction, LLVM's own expansion is several times slower than walking the set bits.
        lanes = builder.bitcast(cgutils.alloca_once_value(builder, values), address.type)
        remaining = cgutils.alloca_once_value(builder, _bits(builder, chosen))
        count = builder.ctpop(builder.load(remaining))
        with cgutils.for_range(builder, count) as loop:
            bits = builder.load(remaining)
            lane = builder.load(builder.gep(lanes, [builder.cttz(bits, cgutils.true_bit)]))
            builder.store(lane, builder.gep(address, [loop.index]))
            builder.store(builder.and_(bits, builder.sub(bits, _INT64(1))), remaining)
        return count

    return types.intp(array, index, vector, mask), emit


@intrinsic
def scratch(_typing: Any, rows: Any, columns: Any, like: Any) -> Any:
    """An uninitialised, aligned 2-D array on the stack. Keep it small, and out of loops."""
    array_type = types.Array(like.dtype, 2, "C")

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        data = builder.alloca(context.get_data_type(like.dtype), size=builder.mul(args[0], args[1]))
        data.align = 64
        item = _INT64(like.dtype.bitwidth // 8)
        array = context.make_array(array_type)(context, builder)
        strides = [builder.mul(args[1], item), item]
        populate_array(array, data=data, shape=list(args[:2]), strides=strides, itemsize=item, meminfo=None)
        return array._getvalue()

    return array_type(types.intp, types.intp, like), emit
