"""What segmentation measures in each cell."""

import itertools

import numpy as np

from ..._engine.boxes import Box
from ..._engine.filters import smooth
from ..._features.dense import dense_features
from ..._restoration.levels import Standardiser
from ..._shared.types import Array
from ...io.picture import Picture
from .. import gabor
from ..cells import CELL, cell_means, grey_and_channels, map_tiles, shape_in_cells

# These were chosen on the mosaics that docs/segment.md names.
_N_ANGLES = 6
_FLOOR = 0.003  # Of the mean energy. Anything weaker counts as none.
_RADII, _N_CODES = (1, 2, 4), 10
_BAND_SIGMAS = (1, 2.5, 5)
_TONE_BINS, _BAND_BINS = 10, 6  # Colour differences have as many as bands.
_SAMPLE_PATCHES, _SAMPLE_SIDE = 8, 64
_LARGEST_VALUE = 10  # Where the bulk of the image spans ±1.


def measure(picture: Picture) -> Array:
    """Log-Gabor energies, local binary patterns and soft histograms, with axes (feature, row, column of cells)."""
    grey, *channels = grey_and_channels(picture)
    scale = Standardiser.of(grey)

    def planes_in(patch: Box) -> list[Array]:
        """The image, its three bands and, if it has colour, two differences between its channels."""
        plane, *colors = (
            scale.standardise(patch.copy_from(each)).clip(-_LARGEST_VALUE, _LARGEST_VALUE) for each in (grey, *channels)
        )
        scales = [plane, *(smooth(plane, sigma) for sigma in _BAND_SIGMAS)]
        bands = [finer - coarser for finer, coarser in itertools.pairwise(scales)]
        return [plane, *bands, *(each - colors[1] for each in colors[::2])]

    samples = np.concatenate([np.array(planes_in(patch))[:, ::2, ::2] for patch in _sample_patches(grey.shape)], axis=1)
    centres = [_bin_centres(each, _BAND_BINS if i else _TONE_BINS) for i, each in enumerate(samples)]

    def measure_patch(patch: Box) -> Array:
        planes = planes_in(patch)
        histograms = [_soft_histograms(plane, own) for plane, own in zip(planes, centres, strict=True)]
        return np.concatenate([gabor.energies(planes[0], _N_ANGLES), *histograms])

    n_energies, n_patterns = _N_ANGLES * len(gabor.SCALES), _N_CODES * len(_RADII)
    features = np.empty((n_energies + sum(map(len, centres)) + n_patterns, *shape_in_cells(grey.shape)), np.float32)
    map_tiles(measure_patch, grey.shape, features[:-n_patterns])
    energies = features[:n_energies]
    energies += _FLOOR * energies.mean() + 1e-12
    np.log(energies, out=energies)
    for radius, own in zip(_RADII, np.split(features[-n_patterns:], len(_RADII)), strict=True):
        patterns = dense_features(grey, "lbp", window=CELL, step=CELL, method="uniform", radius=radius)
        own[:] = np.moveaxis(patterns, -1, 0)
    return features


def _sample_patches(shape: tuple[int, ...]) -> list[Box]:
    tops, lefts = (np.linspace(0, side - _SAMPLE_SIDE, _SAMPLE_PATCHES).astype(int).tolist() for side in shape)
    return [Box(top, left, _SAMPLE_SIDE, _SAMPLE_SIDE) for top in set(tops) for left in set(lefts)]


def _bin_centres(values: Array, n_bins: int) -> list[float]:
    """Those that give the bins equal shares. They are kept apart where many values are equal."""
    return (np.quantile(values, (np.arange(n_bins) + 0.5) / n_bins) + 1e-3 * np.arange(n_bins)).tolist()


def _soft_histograms(plane: Array, centres: list[float]) -> Array:
    """For each cell, the share of each bin, where a value is divided between the centres on either side of it."""
    beyond = [(cell_means(plane.clip(low, high)) - low) / (high - low) for low, high in itertools.pairwise(centres)]
    return -np.diff(beyond, axis=0, prepend=np.float32(1), append=np.float32(0))
