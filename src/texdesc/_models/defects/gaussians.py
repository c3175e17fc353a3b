"""Scoring by the surfaces that detector files of format 1 hold: a Gaussian for each kind of place.

Those files keep no images, so they cannot be fitted again. Their features are today's.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from ..._engine.filters import smooth
from ..._shared.types import Array
from ...io.archives import check_shapes, under_prefix, with_prefix
from ...io.picture import Picture
from ..cells import cell_maxima, in_whole_cells, reduce_cells
from .features import N_ANGLES, N_ENERGIES, SQUARE, TONE_SIGMAS, Features, by_square, measure, squares_of

# The format fixes all of these.
_FINE_DETAIL = slice(N_ENERGIES, N_ENERGIES + 2 * N_ANGLES)
_CONTEXT_SIGMA, _EDGE_REACH = 5, 4  # In cells.
_WEIGHT_OF_ENERGIES, _WEIGHT_OF_TONE, _WEIGHT_OF_EDGES = 0.5, 2, 3
_MARGIN_FADE, _LARGEST_MARGIN = 96, 0.5  # In pixels, and of the image.
_MOST_DRIFT, _SCORE_SIGMA = 6, 0.5  # In spreads, and in squares.


class Gaussians(NamedTuple):
    """From `contexts` to `limits`, the first axes are (division, place), with the commonest place first."""

    centre: Array
    spreads: Array
    contexts: Array
    means: Array
    whitenings: Array
    limits: Array
    black: float
    is_color: bool
    fades_margins: bool

    def score_squares(self, sample: Picture) -> Array:
        weights = squares_of(sample).astype(np.float32)
        margin = _blank_margin(sample) if self.fades_margins else None
        if margin is not None and (weights * ~margin).any():
            weights *= np.minimum(ndimage.distance_transform_edt(~margin) * SQUARE / _MARGIN_FADE, 1)
        counted = weights > 0
        features, scores = measure(sample, self.black, counted), np.zeros_like(weights)
        tones = [by_square(smooth(features.tones, sigma)) for sigma in TONE_SIGMAS]
        rows = np.concatenate([*map(by_square, features.energies), features.marks, *tones])[:, counted].T
        rows = (rows - self.centre) / self.spreads
        rows -= np.median(rows[:: len(rows) // 1000 + 1], axis=0).clip(-_MOST_DRIFT, _MOST_DRIFT)
        contexts, n_tones = _contexts(features)[:, counted].T, len(tones) * len(features.tones)

        def ratios(chosen: Array, *at: int) -> Array:
            residuals = chosen - self.means[at]
            whitened = residuals @ self.whitenings[at]
            lengths = [np.linalg.norm(each, axis=1) for each in (whitened, whitened[:, -n_tones:])]
            return (np.column_stack([*lengths, -residuals[:, _FINE_DETAIL].mean(axis=1)]) / self.limits[at]).max(axis=1)

        for division, centres in enumerate(self.contexts):
            places = (contexts @ centres.T - np.square(centres).sum(axis=1) / 2).argmax(axis=1)
            in_own_place = np.empty(len(rows), np.float32)
            for place in np.unique(places):
                in_own_place[places == place] = ratios(rows[places == place], division, place)
            scores[counted] += np.minimum(in_own_place, ratios(rows, division, 0)) / len(self.contexts)
        return np.asarray(ndimage.gaussian_filter(scores * weights, _SCORE_SIGMA))

    def to_arrays(self) -> dict[str, Any]:
        *_, black, is_color, fades_margins = self
        settings = {"black": black, "has_colour": is_color, "fades_margins": fades_margins}
        return with_prefix("surface", dict(list(self._asdict().items())[:-3])) | with_prefix("ruler", settings)

    @classmethod
    def from_arrays(cls, stored: Mapping[str, Array]) -> "Gaussians":
        arrays, settings = under_prefix("surface", stored), under_prefix("ruler", stored)
        *places, length = arrays["means"].shape
        shapes = {"centre": (length,), "spreads": (length,), "contexts": (*places, None), "limits": (*places, 3)}
        check_shapes(arrays, shapes | {"whitenings": (*places, length, length)})
        black, is_color, fades_margins = (settings[key].item() for key in ("black", "has_colour", "fades_margins"))
        return cls(**arrays, black=black, is_color=is_color, fades_margins=fades_margins)


def _contexts(features: Features) -> Array:
    """The surroundings' energy by scale and by direction, their tone, and how near the image's edge is."""
    tone = features.tones[:1]
    by_filter = features.energies[0].reshape(-1, N_ANGLES, *tone.shape[1:])
    by_scale, by_angle = by_filter.mean(axis=1), by_filter.mean(axis=0)
    planes = [_WEIGHT_OF_ENERGIES * by_scale, _WEIGHT_OF_ENERGIES * (by_angle - by_angle.mean(axis=0))]
    around = smooth(np.concatenate([*planes, _WEIGHT_OF_TONE * tone]), _CONTEXT_SIGMA)
    depths = (np.minimum(np.arange(side), np.arange(side)[::-1]) for side in tone.shape[1:])
    near_edge = _WEIGHT_OF_EDGES * np.exp(-np.minimum.outer(*depths) / _EDGE_REACH)
    return by_square(np.concatenate([around, near_edge[None]], dtype=np.float32))


def _blank_margin(sample: Picture) -> Array | None:
    """The squares of one value along a whole side of the image."""
    grey = in_whole_cells(sample.as_rgb().in_grey().pixels, "symmetric", SQUARE)
    sides = (np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1])
    if not any(grey[side].min() == grey[side].max() for side in sides):
        return None
    pieces = ndimage.label(cell_maxima(grey, SQUARE) == reduce_cells(grey, SQUARE, np.minimum))[0]
    margin = np.isin(pieces, [pieces[side][0] for side in sides if pieces[side].all()])
    return margin if 0 < margin.mean() < _LARGEST_MARGIN else None
