"""Finding the parts of an image that are not texture: dead lines, hot clusters, no-data areas, frames and glare.

Such a part is flat, or far outside the range of the rest. But so is much true texture, so those pixels are only
*suspects*, and the suspects of each level are judged together.
"""

import math
from typing import NamedTuple

import numpy as np

from .._engine.filters import count_around, dilate, erode, look_up
from .._kernels import damage
from .._shared.types import Array
from .evidence import ramp
from .levels import ALL_LEVELS, TOP, Levels, count_levels
from .salt_and_pepper import Impulses

# These were chosen on the damaged and the clean images that docs/robust.md names.
_RUN, _SQUARE = 17, 5  # The smallest flat shapes: a run along a row or a column, and a square.
_WIDEST_BAND, _BAND_GUARD = 32, 12
_LINE_SHARE = 0.9  # Of a row or column, that makes it a line.
_THICK_WINDOW, _THICK_COUNT = 7, 37
_WIDEST_STROKE = 9
# A scale bar's label lies this near it, and is this much nearer to its level than anything elsewhere.
_LABEL_REACH, _LABEL_DEPTH = 24, 0.75

# Each pair is the value at which a belief begins, and that at which it is complete.
_ISOLATED = (0.06, 0.02)  # The pixels in the guard beside a band, for each of its own.
_RARE = (0.04, 0.02)  # The share of the other pixels that have the suspects' level,
_OUTNUMBERED = (0.5, 0.25)  # or their number for each suspect.
_ABRUPT = (0.55, 0.75)  # The step at the suspects' edge, as a share of their distance from the other pixels.
_ABRUPT_IF_UNEVEN = (0.8, 0.9)  # The same for far values that vary, as the bright spots of a true texture do.
_COMPACT = (300, 150)  # The squared outline over the area. A disc has 20.
_SIZEABLE = (25, 100)  # The area of a glare.
_ABSURD = (1, 2)  # How far a no-data value lies beyond the fence, in ranges of the rest.
_FEW = (12, 8)  # The outline, in sides of the image. A frame has 4.
_BROAD = (1, 2)  # The area of no-data values over their outline. A thin stroke has 1/2.
_BODY = (0.4, 0.6)  # The share of the remaining pixels that lie in textured areas.

# A halo ends where it has faded to this, or fades by less than this in a pixel. Both are in deviations of the texture.
_HALO_LEFT, _HALO_SLOPE = 0.25, 0.1
_SHARP_EDGE = 0.75  # There is none if the first ring has come this share of the way to the texture's level.


class Parts(NamedTuple):
    belief: Array  # For each pixel.
    is_thick: Array  # Where a part is too large to interpolate.


class Outlines(NamedTuple):
    """Measures of the marked pixels, for each level."""

    area: Array
    length: Array
    steps: Array  # The sum, along the outline, of the step to the pixels beyond it.

    @classmethod
    def of(cls, levels: Array, marks: Array) -> "Outlines":
        measures = np.zeros((3, TOP + 1))
        damage.measure_outlines(levels, marks.view(np.uint8), *measures)
        return cls(*measures)


class Extreme(NamedTuple):
    """What the lowest or the highest level stands for."""

    far: Array | None = None  # The values beyond the fence.
    is_uneven: bool = False  # Whether no one value makes up half of them.
    is_no_data: float = 0  # The belief that one does, and is absurd.
    band: int = 0  # The further levels that differ from it only by noise.
    isolation: float = 1  # The belief in that band.
    is_saturated: bool = True  # Whether most of the band is the level itself.

    @classmethod
    def of(cls, image: Array, levels: Levels, level: int, candidates: Array) -> "Extreme":
        is_dark = level == 0
        fence = levels.low if is_dark else levels.high
        if levels.has_far_values and (far := (image < fence if is_dark else image > fence) & candidates).any():
            excess = np.abs(image[far] - fence)
            usual = np.sort(excess)[len(excess) // 2]
            if 2 * np.count_nonzero(excess == usual) < len(excess):
                return cls(far, is_uneven=True)
            return cls(far, is_no_data=ramp(float(usual) / (levels.high - levels.low), *_ABSURD))
        width, histogram = levels.bands[0 if is_dark else 1].width, levels.histogram[:: 1 if is_dark else -1]
        n_in_band = histogram[: width + 1].sum()
        if not 0 < width <= _WIDEST_BAND:
            return cls()
        crowding = histogram[width + 1 : width + 1 + _BAND_GUARD].sum() / n_in_band
        if not (isolation := ramp(crowding, *_ISOLATED)):
            return cls()
        is_saturated = 2 * histogram[0] > n_in_band
        return cls(band=width, isolation=1 if is_saturated else isolation, is_saturated=is_saturated)


def find_foreign_parts(image: Array, levels: Levels, impulses: Impulses | None, inside: Array) -> Parts | None:
    unstruck = inside if impulses is None else inside & (impulses.belief == 0)
    extremes = {level: Extreme.of(image, levels, level, unstruck) for level in (0, TOP)}
    plain = _without_noise(levels.map, extremes[0].band, extremes[TOP].band, impulses)
    is_flat = mark_flat(plain)
    # Dense noise makes flat runs by chance.
    suspects = is_flat & (inside if impulses is None else unstruck | inside & (plain != levels.map))
    for extreme in extremes.values():
        if extreme.far is not None:
            suspects |= extreme.far
    if not suspects.any():
        return None

    outlines = Outlines.of(plain, suspects)
    beliefs = _judge_levels(outlines, count_levels(plain, unstruck & ~suspects), extremes)
    if beliefs.any():
        beliefs *= _is_no_pattern(suspects & (beliefs > 0)[plain], plain == levels.map)
    for level, extreme in extremes.items():  # Areas of no data may be as many as they like.
        are_broad = ramp(outlines.area[level] / max(outlines.length[level], 1), *_BROAD)
        beliefs[level] = max(beliefs[level], extreme.is_no_data * are_broad)
    if not beliefs.any():
        return None
    belief = beliefs.astype(np.float32)[plain] * suspects
    belief *= _leaves_a_body(inside & (belief == 0), ~_thick_parts(belief > 0), is_flat)
    if not belief.any():
        return None

    for level in extremes:
        if (part := (belief > 0) & (plain == level)).any():
            belief = np.maximum(belief, belief[part].max() * _with_halo(part, plain, level))
    is_thick = _thick_parts(belief > 0)
    return Parts(np.where(is_thick & (belief == 0), belief.max(where=is_thick, initial=0), belief), is_thick)


def _without_noise(levels: Array, dark_band: int, bright_band: int, impulses: Impulses | None) -> Array:
    """The levels, with the band at either end made one level, and the impulses in flat areas removed."""
    if dark_band or bright_band:
        table = ALL_LEVELS.astype(np.uint8)
        table[: dark_band + 1], table[TOP - bright_band :] = 0, TOP
        levels = look_up(table, levels)
    if impulses is not None:
        is_lost = impulses.belief > 0
        for level, saturated in zip((0, TOP), impulses.saturated, strict=True):
            if np.count_nonzero(saturated) >= _SQUARE**2:
                n_saturated, n_kept = count_around(saturated, _SQUARE), count_around(~is_lost, _SQUARE)
                levels = np.where(is_lost & (2 * n_saturated > n_kept + 2), np.uint8(level), levels)
    return levels


def mark_flat(levels: Array) -> Array:
    marks = np.zeros_like(levels)
    for height, width in ((1, _RUN), (_RUN, 1), (_SQUARE, _SQUARE)):
        damage.mark_flat(levels, height, width, marks)
    return marks.view(bool)


def _judge_levels(outlines: Outlines, others: Array, extremes: dict[int, Extreme]) -> Array:
    """For each level, the belief that its suspects are foreign. `others` is the histogram of the other pixels."""
    n_others = others.sum()
    # A texture's flat areas have a level that is common around them too.
    is_rare = ramp(others / max(n_others, 1), *_RARE)
    is_exceptional = np.maximum(is_rare, ramp(others / np.maximum(outlines.area, 1), *_OUTNUMBERED))
    # Damage is independent of the texture, so its neighbours are like any other pixels. Texture nears a level slowly.
    present = np.flatnonzero(outlines.length)
    mean_distance = (np.abs(present[:, None] - ALL_LEVELS) * others).sum(axis=1) / max(n_others, 1)
    abruptness = np.zeros(TOP + 1)
    abruptness[present] = outlines.steps[present] / outlines.length[present] / np.maximum(mean_distance, 1)
    beliefs = ramp(abruptness, *_ABRUPT)

    for level, extreme in extremes.items():
        if extreme.is_uneven:
            beliefs[level] = ramp(abruptness[level], *_ABRUPT_IF_UNEVEN)
        # Glare and the edge of a round field fade in as texture does, but each is one solid area of an extreme level.
        if outlines.length[level] and (level == 0 or extreme.is_saturated):
            raggedness = (outlines.length[level] + 2 * others[level]) ** 2 / outlines.area[level]
            beliefs[level] = max(beliefs[level], ramp(outlines.area[level], *_SIZEABLE) * ramp(raggedness, *_COMPACT))
        beliefs[level] = max(beliefs[level] * extreme.isolation, extreme.is_no_data)
    return np.asarray(is_exceptional * beliefs)


def _is_no_pattern(marks: Array, is_exact: Array) -> float:
    """The belief that the marks lie here and there, as damage does, and not everywhere.

    No photograph has exactly one value along a whole row or column, so there may be any number of those.
    """
    rows, columns = ((marks & is_exact).mean(axis=axis) > _LINE_SHARE for axis in (1, 0))
    shapes = marks & ~rows[:, None] & ~columns
    # Closing takes the letters out of a caption. But it also makes a fine pattern solid, so they still count a little.
    length = max(_outline_length(_close(shapes, _SQUARE)), _outline_length(shapes) / 3)
    return float(ramp(length / math.sqrt(marks.size), *_FEW))


def _outline_length(marks: Array) -> int:
    return int(np.count_nonzero(marks[1:] != marks[:-1]) + np.count_nonzero(marks[:, 1:] != marks[:, :-1]))


def _leaves_a_body(rest: Array, beside_thick_parts: Array, is_flat: Array) -> float:
    """The belief that what remains is a texture, and not the strokes or the flat colours of a drawing."""
    in_areas = dilate(erode(beside_thick_parts, _WIDEST_STROKE + 2), _WIDEST_STROKE + 2)
    return ramp(np.count_nonzero(rest & in_areas & ~is_flat) / (np.count_nonzero(rest) or 1), *_BODY)


def _with_halo(part: Array, levels: Array, level: int) -> Array:
    """The part, grown through its own level, through the rings around it that still fade, and its label."""
    from scipy import ndimage

    part = ndimage.binary_propagation(part, mask=levels == level)
    rings = np.rint(ndimage.distance_transform_edt(~part)).astype(np.intp)
    depths = np.abs(levels.astype(np.float32) - level)
    profile = np.bincount(rings.ravel(), depths.ravel()) / np.maximum(np.bincount(rings.ravel()), 1)
    median, one_deviation_further = np.quantile(depths[~part], [0.5, 0.84])
    deviation = one_deviation_further - median
    has_faded = profile >= median - _HALO_LEFT * deviation
    has_faded[:-1] |= np.diff(profile) <= _HALO_SLOPE * deviation
    has_faded[1:2] |= profile[1:2] > _SHARP_EDGE * median
    has_faded[0], has_faded[-1] = False, True
    with_halo = rings < has_faded.argmax()

    elsewhere = depths[rings > _LABEL_REACH]
    if len(elsewhere) < depths.size / 2:
        return with_halo
    return with_halo | dilate(~with_halo & (depths < _LABEL_DEPTH * elsewhere.min()), 3)


def _close(marks: Array, side: int) -> Array:
    return erode(dilate(marks, side), side)


def _thick_parts(marks: Array) -> Array:
    """The parts that are too thick to interpolate, with what they enclose, such as the text of a caption."""
    is_dense = count_around(marks, _THICK_WINDOW) >= _THICK_COUNT
    return dilate(is_dense, _THICK_WINDOW) & _close(marks, _THICK_WINDOW)
