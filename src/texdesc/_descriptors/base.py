"""What a descriptor must say about itself to get masks, cells, colour, batches and the command line."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple

from .._pixels import Pixels, as_pixels
from .._regions import Region
from .._tiles import Block
from .._validation import Array


class Histogram(NamedTuple):
    """One part of a feature vector: the joint histogram of some code maps."""

    sizes: tuple[int, ...]  # The number of codes of each map.
    border: int = 0  # The pixels left out at the edge of a whole image.
    weight: float = 1.0

    @property
    def n_bins(self) -> int:
        return math.prod(self.sizes)


@dataclasses.dataclass
class Descriptor(ABC):
    """A descriptor with its parameters, which are the fields of a subclass, checked in `__post_init__`."""

    name: ClassVar[str]
    #: Goes up whenever a release changes the vectors of ordinary images, so that old and new never mix.
    revision: ClassVar[int] = 1
    #: Whether each cell is described as an image of its own, and not counted from the whole image's codes.
    isolates_cells: ClassVar[bool] = False
    #: The image size at which the kernels take a little longer than the Python around them. Threads can
    #: share only the kernels, so a batch gains from one thread for each such number of pixels in an image.
    pixels_a_thread: ClassVar[int] = 50_000

    @abstractmethod
    def histograms(self) -> list[Histogram]:
        """The parts of the feature vector, in order."""

    @abstractmethod
    def code_maps(self, pixels: Pixels, region: Region, workers: int | None) -> Iterator[tuple[Array, ...] | Array]:
        """The maps of each histogram in turn, of one unsigned dtype. Means are taken over `region`.

        A descriptor that isolates its cells may give a finished histogram in place of a tuple of maps.
        """

    def count(
        self, image: Array, region: Region, first_cell: Callable[[int], Block], grid: Array, workers: int | None
    ) -> None:
        """Write the counts of each cell to `grid`. `first_cell(border)` is the top left cell of a histogram."""
        pixels, region = self.repair(self.prepare(image), region, workers)
        start = 0
        for part, maps in zip(self.histograms(), self.code_maps(pixels, region, workers), strict=True):
            if isinstance(maps, tuple):
                region.tally(maps, part.sizes, first_cell(part.border), grid, start)
            else:
                grid[..., start : start + part.n_bins] = maps
            start += part.n_bins

    def prepare(self, image: Array) -> Pixels:
        return as_pixels(image)

    def repair(self, pixels: Pixels, region: Region, workers: int | None) -> tuple[Pixels, Region]:
        """The pixels to measure, and those of them that count."""
        return pixels, region

    def repair_colour(self, rgb: Array) -> Array:
        """A colour file's pixels, before they are made grey."""
        return rgb

    @property
    def reach(self) -> int | None:
        """How far away a pixel can change a code, or None if the codes use statistics of the whole image."""
        return None

    @property
    def params(self) -> dict[str, Any]:
        """Every parameter, in one spelling, so that equal descriptors have equal `params`."""
        return dataclasses.asdict(self)
