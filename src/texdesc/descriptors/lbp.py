"""LBP, the local binary pattern."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._engine.blocks import Block
from .._engine.fields import Codes, Part
from .._engine.pixels import Contents, Pixels, as_pixels
from .._kernels import encode, ring_patterns
from .._kernels.padding import CONSTANT, SYMMETRIC
from .._shared.types import Array
from .._shared.validation import check_choice
from .mappings import code_dtype, count_rotation_classes, rotation_classes
from .maps import code_maps
from .rings import RingDescriptor, Scale, check_points, check_radius

_ENCODINGS = {
    "default": encode.PATTERN,
    "ror": encode.LEAST_ROTATION,
    "uniform": encode.UNIFORM,
    "nri_uniform": encode.NRI_UNIFORM,
}
_METHODS = (*_ENCODINGS, "var")
_MODES = {"symmetric": SYMMETRIC, "constant": CONSTANT}
_MAX_PATTERN_POINTS = 64


def _count_codes(n_points: int, method: str) -> int:
    return {"uniform": n_points + 2, "nri_uniform": n_points * (n_points - 1) + 3}.get(method) or 2**n_points


@functools.cache
def _code_dtype(n_points: int, method: str) -> np.dtype:
    return code_dtype(_count_codes(n_points, method))


def patterns(block: Block, scale: Scale, method: str, mode: int = SYMMETRIC) -> Array:
    codes = block.empty(_code_dtype(scale.n_points, method))
    padded, ring = scale.around(block, mode=mode)
    if scale == (8, 1) and block.dtype == np.uint8:
        ring_patterns.lbp_of_3x3_bytes(padded, _ENCODINGS[method], codes)
    else:
        ring_patterns.lbp(padded, ring, _ENCODINGS[method], block.tie, codes)
    return codes


def variances(block: Block, scale: Scale, mode: int = SYMMETRIC, dtype: type = np.float64) -> Array:
    out = block.empty(dtype)
    ring_patterns.ring_variance(*scale.around(block, mode=mode), block.tie, out)
    return out


@dataclass
class LBP(RingDescriptor):
    """Histograms of the local binary pattern, `texdesc.lbp`.

    Parameters
    ----------
    n_points : int or sequence of int, optional
        The samples on each ring.
    radius : float, optional
        The radius of a single ring. By default, 1.
    radii : sequence of float, optional
        In place of that, the radii of several.
    method : {"default", "ror", "uniform", "nri_uniform"}, optional
        As in `texdesc.lbp`. ``"ror"`` is packed into its rotation classes.
    mode : {"symmetric", "constant"}, optional
        As in `texdesc.lbp`.
    """

    method: str = "default"
    mode: str = "symmetric"

    name = "lbp"

    def check(self) -> None:
        check_choice(self.mode, "mode", _MODES)
        if check_choice(self.method, "method", _METHODS) == "var":
            raise ValueError('method="var" gives variances, which have no fixed bins. Use lbp() and bin them yourself.')
        super().check()

    @property
    def mirrors_edges(self) -> bool:  # type: ignore[override]
        return self.mode == "symmetric"

    def as_pixels(self, image: Array, whole: Contents | None = None) -> Pixels:
        # The variance needs the image's own units, and a zero border its own zero.
        return as_pixels(image, rescale=False, shift=self.mode != "constant", whole=whole)

    def parts(self) -> list[Part]:
        def axes(n_points: int) -> dict[str, int]:
            if self.method == "ror":
                return {"rotation": count_rotation_classes(n_points)}
            return {"code" if self.method == "default" else self.method: _count_codes(n_points, self.method)}

        return [Part(scale.name, axes(scale.n_points), scale.halo) for scale in self.scales]

    def fields(self, block: Block) -> Iterator[Codes]:
        for scale in self.scales:
            codes = patterns(block, scale, self.method, _MODES[self.mode])
            yield Codes(rotation_classes(codes, scale.n_points) if self.method == "ror" else codes)

    def code_maps(self, block: Block) -> tuple[Array]:
        (scale,), mode = self.scales, _MODES[self.mode]
        return (variances(block, scale, mode) if self.method == "var" else patterns(block, scale, self.method, mode),)


class LBPMap(LBP):
    """One ring, for its code map alone, which may have more codes than a histogram could."""

    def check(self) -> None:
        n_points, _ = check_points(self.n_points), check_radius(self.radius)
        check_choice(self.mode, "mode", _MODES)
        if check_choice(self.method, "method", _METHODS) in ("default", "ror") and n_points > _MAX_PATTERN_POINTS:
            raise ValueError(
                f"n_points must be at most {_MAX_PATTERN_POINTS} for method={self.method!r}, not {n_points}. "
                'Use method="uniform".'
            )

    def parts(self) -> list[Part]:
        return [Part("", {})]


def lbp(
    image: ArrayLike,
    n_points: int = 8,
    radius: float = 1,
    method: str = "default",
    *,
    mode: str = "symmetric",
    workers: int | None = None,
) -> Array:
    """Compute the local binary pattern of each pixel.

    This takes the positional arguments of `skimage.feature.local_binary_pattern`. Bit `i` is set if sample
    `i`, counted counter-clockwise from east, is at least the centre [1]_. Samples are bilinear.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image of any integer, float or boolean dtype.
    n_points : int, optional
        The number of samples on the circle: up to 254, or 64 for ``"default"`` and ``"ror"``.
    radius : float, optional
        The radius of the circle, up to 256.
    method : {"default", "ror", "uniform", "nri_uniform", "var"}, optional
        ``"default"``
            The bits as they are.
        ``"ror"``
            The least of the pattern's rotations. Rotation invariant.
        ``"uniform"``
            The number of ones if they form one run, else ``n_points + 1``. Rotation invariant.
        ``"nri_uniform"``
            A code for each length and position of a single run, and one for all other patterns.
        ``"var"``
            The variance of the samples. Rotation invariant, but it follows the contrast.
    mode : {"symmetric", "constant"}, optional
        What lies outside the image: its mirror image, or zeros as in scikit-image.
    workers : int, optional
        The most threads to use. By default, one for each core if the image is large enough to gain.

    Returns
    -------
    codes : (M, N) ndarray
        In the smallest unsigned dtype that holds every possible code, or float64 for ``"var"``.

    References
    ----------
    .. [1] T. Ojala, M. Pietikäinen and T. Mäenpää, "Multiresolution gray-scale and rotation invariant
           texture classification with local binary patterns", IEEE TPAMI 24(7), 2002.

    Examples
    --------
    >>> lbp([[1, 1, 1], [1, 5, 9], [1, 1, 1]], 4, 1)
    array([[15, 15, 15],
           [15,  1,  1],
           [15, 15, 15]], dtype=uint8)
    """
    return code_maps(LBPMap, image, workers, n_points=n_points, radius=radius, method=method, mode=mode)[0]
