"""The local features of each pixel, at every scale from a dot to a wide region. None depends on direction."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._engine.filters import smooth
from ..._kernels.sampling import interpolate
from ..._shared.types import Array
from ..cells import CELL, cell_means, in_whole_cells

# These were chosen on the micrographs that docs/segment.md names.
# In pixels. Whatever is smoother than the fine scales is computed on cells.
FINE_SIGMAS, _COARSE_SIGMAS, _WINDOW_SIGMAS = (0.7, 1.5, 3), (6, 12), (3, 8, 20)
#: How far beyond a pixel its features look.
REACH = 64

_LEAST_CONTRAST = 0.0015  # Where the image spans 1. It keeps logarithms from magnifying flat parts.


class Jet(NamedTuple):
    """A smoothed plane and its derivatives, each in units of the smoothing."""

    value: Array
    down: Array
    across: Array
    slope: Array
    laplacian: Array
    anisotropy: Array  # The difference between the two principal curvatures.

    @classmethod
    def of(cls, plane: Array, sigma: float) -> "Jet":
        value = smooth(plane, sigma)
        padded = np.pad(value, 1, "edge")
        below, above, right, left = padded[2:, 1:-1], padded[:-2, 1:-1], padded[1:-1, 2:], padded[1:-1, :-2]
        down, across = (below - above) * (sigma / 2), (right - left) * (sigma / 2)
        vertical, horizontal = below + above, right + left
        twist = (padded[2:, 2:] + padded[:-2, :-2] - padded[2:, :-2] - padded[:-2, 2:]) / 2
        laplacian = (vertical + horizontal - 4 * value) * sigma**2
        anisotropy = _length(horizontal - vertical, twist) * sigma**2
        return cls(value, down, across, _length(down, across), laplacian, anisotropy)

    def shapes(self) -> list[Array]:
        """The last two are how much the plane is a pit there, and how much a peak."""
        pit, peak = (np.maximum(each - self.anisotropy, 0) for each in (self.laplacian, -self.laplacian))
        return [self.value, self.slope, self.laplacian, self.anisotropy, pit, peak]

    def textures(self) -> Iterator[Array]:
        """For each cell and window: four kinds of contrast, and how much the slopes share one direction."""
        contrasts = self.slope, self.anisotropy, np.maximum(self.laplacian, 0), np.maximum(-self.laplacian, 0)
        tensor = self.across**2 - self.down**2, 2 * self.across * self.down, self.slope**2
        by_cell = np.array([cell_means(each) for each in (*contrasts, *tensor)])
        for sigma in _WINDOW_SIGMAS:
            *means, straight, diagonal, energy = smooth(by_cell, sigma / CELL)
            yield from (log_contrast(each) for each in means)
            yield _length(straight, diagonal) / (energy + _LEAST_CONTRAST**2)


def log_contrast(contrast: Array) -> Array:
    return np.log(contrast + _LEAST_CONTRAST)


def _length(first: Array, second: Array) -> Array:
    return np.sqrt(first * first + second * second)  # np.hypot takes many times as long.


class LocalFeatures(NamedTuple):
    """Those of a patch, with the axes (row, column, feature)."""

    of_pixels: Array
    of_cells: Array

    @classmethod
    def of(cls, channels: Array) -> "LocalFeatures":
        """The channels come last, and each spans about 1. Their mean has every feature, and each its own few."""
        padded = np.moveaxis(in_whole_cells(channels, "symmetric"), -1, 0)
        grey = padded.mean(axis=0)
        of_pixels: list[Array] = []
        of_cells: list[Array] = []
        for sigma in FINE_SIGMAS:
            jet = Jet.of(grey, sigma)
            of_pixels += jet.shapes()
            of_cells += jet.textures()
        for sigma in _COARSE_SIGMAS:
            of_cells += Jet.of(cell_means(grey), sigma / CELL).shapes()
        for channel in padded if len(padded) > 1 else ():
            tint = Jet.of(np.ascontiguousarray(channel - grey), FINE_SIGMAS[0])
            of_pixels.append(tint.value)
            for sigma in _WINDOW_SIGMAS[:2]:
                value, slope = smooth(np.array([cell_means(tint.value), cell_means(tint.slope)]), sigma / CELL)
                of_cells += [value, log_contrast(slope)]
        return cls(*(np.ascontiguousarray(np.moveaxis(np.array(planes), 0, -1)) for planes in (of_pixels, of_cells)))

    def at(self, rows: Array, columns: Array) -> Array:
        """A row of features for each of these pixels."""
        n_fine = self.of_pixels.shape[-1]
        out = np.empty((len(rows), n_fine + self.of_cells.shape[-1]), np.float32)
        out[:, :n_fine] = self.of_pixels[rows, columns]
        interpolate(self.of_cells, CELL, rows.astype(np.int32), columns.astype(np.int32), out, n_fine)
        return out
