"""Reading part of an array within the task that needs it.

Tasks overlap. If they shared their chunks in the graph, the scheduler would hold most of the image in memory at once.
"""

import math
import sys
from pathlib import Path
from typing import Any

import dask
import numpy as np

from .._shared.types import Array
from .._shared.validation import refuse_masked

_FEW_CHUNKS = 16
_BYTES_A_MAPPING = 2**25


class Reader:
    """Reads parts of a Dask array: from the file or the store behind it, or else by computing their chunks."""

    def __init__(self, array: Any) -> None:
        self.array = array
        key = f"original-{array.name}"
        self.store = array.dask.layers.get(key, {}).get(key)  # As from_array keeps it.
        self.store = getattr(self.store, "value", self.store) if not hasattr(self.store, "shape") else self.store

    @property
    def shares_chunks(self) -> bool:
        """Whether its chunks are better left in the graph, since they are few, or a cluster holds them anyway."""
        if self.store is not None:
            return False
        distributed = sys.modules.get("distributed")
        return self.array.npartitions <= _FEW_CHUNKS or bool(distributed and distributed.futures_of(self.array))

    def read(self, part: tuple[slice, ...]) -> Array:
        values = self.array[part].compute(scheduler=dask.get) if self.store is None else self.store[part]
        refuse_masked(values, "array")
        return np.asarray(values)

    def __dask_tokenize__(self) -> Any:
        return self.array.name


class Store:
    """An array that Dask can only slice. Given the array itself, it would copy it."""

    def __init__(self, array: Any) -> None:
        self.shape, self.dtype, self.ndim, self._array = array.shape, array.dtype, array.ndim, array

    def __getitem__(self, part: Any) -> Array:
        return np.asarray(self._array[part])


def as_ranges(part: Any, shape: tuple[int, ...]) -> tuple[list[slice], tuple[Any, ...]]:
    """Plain slices of every axis that hold an index of slices and integers, and what is then left of that index."""
    part = part if isinstance(part, tuple) else (part,)
    ranges, remainder = [], []
    for index, length in zip((*part, *[slice(None)] * (len(shape) - len(part))), shape, strict=True):
        chosen = range(length)[index]
        ends = (chosen, chosen) if isinstance(chosen, int) else sorted((chosen[0], chosen[-1])) if chosen else (0, -1)
        ranges.append(slice(ends[0], ends[1] + 1))
        remainder.append(0 if isinstance(chosen, int) else slice(None, None, chosen.step))
    return ranges, tuple(remainder)


class MappedFile:
    """An array in a file, which each read maps anew. So no pages stay in memory, and a cluster gets only the path."""

    def __init__(self, mapped: Array, whole: np.memmap) -> None:
        """`mapped` is any view of the memory map `whole`."""
        self.shape, self.strides, self.dtype, self.ndim = mapped.shape, mapped.strides, mapped.dtype, mapped.ndim
        self.path, self.offset = str(whole.filename), whole.offset + mapped.ctypes.data - whole.ctypes.data

    @classmethod
    def of(cls, array: Array) -> "MappedFile | None":
        """None unless the array shows a file as that is on disk."""
        whole: Any = array
        while isinstance(whole.base, np.ndarray):
            whole = whole.base
        is_on_disk = isinstance(whole, np.memmap) and whole.mode != "c" and Path(whole.filename or "").is_file()
        return cls(array, whole) if is_on_disk else None

    def __getitem__(self, part: Any) -> Array:
        ranges, remainder = as_ranges(part, self.shape)
        out = np.empty([each.stop - each.start for each in ranges], self.dtype.newbyteorder("="))
        step = math.ceil(_BYTES_A_MAPPING / (abs(self.strides[0]) or 1))
        for start in range(0, len(out) if out.size else 0, step):
            band, corner = out[start : start + step], [ranges[0].start + start, *(each.start for each in ranges[1:])]
            first = self.offset + int(np.dot(corner, self.strides))
            extents = np.multiply(np.subtract(band.shape, 1), self.strides)
            before, after = -int(extents[extents < 0].sum()), int(extents[extents > 0].sum()) + self.dtype.itemsize
            mapped = np.memmap(self.path, np.uint8, "r", first - before, before + after)
            band[:] = np.ndarray(band.shape, self.dtype, mapped, before, self.strides)
        return out[remainder]
