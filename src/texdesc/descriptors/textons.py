"""Textons: a learnt vocabulary of local vectors, after Varma and Zisserman."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._engine.blocks import Block
from .._engine.boxes import plain, round_up
from .._engine.fields import Codes, Part
from .._engine.libraries import serial_k_means
from .._engine.plan import Survey
from .._kernels.textons import CENTERS_A_SWEEP, nearest_centers, turned_patches
from .._shared.labels import label_codes
from .._shared.types import Array
from .._shared.validation import MAX_BINS, check_integer, check_seed, check_window
from . import filter_bank
from .base import Descriptor
from .standardised import STANDARDISING, standardised

_WEBER_CONTRAST = 0.03  # Vectors longer than this are compressed, as the eye compresses contrast.
_VECTORS_AN_IMAGE = 400


@dataclass(kw_only=True)
class _Textons(Descriptor):
    """A histogram of the nearest learnt vector to each pixel's own."""

    n_textons: int = 40
    random_state: int = 0

    learns = True
    nanoseconds_a_pixel = 300.0

    def vectors(self, block: Block) -> Array:
        """Each pixel's vector, with axes (component, pixel)."""
        raise NotImplementedError

    def check(self) -> None:
        check_integer(self.n_textons, "n_textons", 1, MAX_BINS)
        check_seed(self.random_state)

    def surveys(self) -> tuple[Survey, ...]:
        return STANDARDISING

    def parts(self) -> list[Part]:
        return [Part("", {"texton": len(self.textons_) if self.learnt else 1}, self.halo)]

    def fields(self, block: Block) -> Iterator[Codes]:
        vectors, textons = plain(self.vectors(block)), block.empty(np.uint32)
        nearest_centers(vectors, _weber_gains(vectors), *self._search_table, textons.reshape(-1))
        yield Codes(textons)

    @functools.cached_property
    def _search_table(self) -> tuple[Array, Array]:
        """The textons, repeated to fill the last sweep, and minus half of their squares."""
        shape = (round_up(len(self.textons_), CENTERS_A_SWEEP), self.textons_.shape[1])
        centers = np.resize(self.textons_, shape).astype(np.float32)
        return centers, -0.5 * np.square(centers).sum(axis=1)

    def learnt_shapes(self) -> dict[str, tuple[int | None, ...]]:
        pixel = self.plan.surveyed_blocks(self.source_of(np.zeros((1, 1), np.uint8)))[0]
        return {"textons_": (None, len(self.vectors(pixel)))}

    def learn(self, images: Iterator[tuple[Array, Array | None]], labels: Array | None) -> None:
        from sklearn.cluster import KMeans

        rng = np.random.default_rng(self.random_state)
        samples = [self.sample(image, mask, self.vectors, _VECTORS_AN_IMAGE, rng) for image, mask in images]
        classes = np.zeros(len(samples), int) if labels is None else label_codes(labels)
        textons = []
        for members in (np.flatnonzero(classes == each) for each in np.unique(classes)):
            vectors = with_contrast_compressed(np.concatenate([samples[i] for i in members], axis=1)).T
            n_clusters = min(int(self.n_textons), len(np.unique(vectors, axis=0)))
            with serial_k_means():
                textons.append(KMeans(n_clusters, random_state=int(self.random_state)).fit(vectors).cluster_centers_)
        self.textons_: Array = np.concatenate(textons)


@dataclass
class VZPatch(_Textons):
    """Textons of small patches (Varma and Zisserman, IEEE TPAMI 31, 2009). It is fitted.

    Parameters
    ----------
    window : int, optional
        The side of a patch. Odd, from 3 to 21.
    turned : bool, optional
        Take the disc within the window, turned towards its brighter side, which makes it rotation invariant.
    n_textons : int, optional
        The k-means centres for each class, or in all if there are no labels.
    random_state : int, optional
        The seed of the sampling and of k-means.

    Attributes
    ----------
    textons_ : (n_features, n_samples) ndarray
    """

    window: int = 7
    turned: bool = False

    name = "vz_patch"
    block_shape = (64, 256)

    def check(self) -> None:
        check_window(self.window, "window", 21)
        super().check()

    @property
    def halo(self) -> int:
        return int(self.window) // 2 + (1 if self.turned else 0)

    def vectors(self, block: Block) -> Array:
        side, padded = int(self.window), standardised(block, self.halo)
        if not self.turned:
            windows = sliding_window_view(padded, (side, side), axis=(1, 2))[:, :, : block.box.width]
            return windows.transpose(3, 4, 0, 1, 2).reshape(side * side, -1)
        square = np.indices((side, side)).reshape(2, -1).T - side // 2
        disc = square[np.hypot(*square.T) <= side / 2]
        samples = block.empty(np.float32, len(disc))
        turned_patches(padded, self.halo, disc, samples)
        return samples.reshape(len(disc), -1)


@dataclass
class VZMR8(_Textons):
    """Textons of the MR8 filter bank (Varma and Zisserman, IJCV 62, 2005). It is fitted.

    Its filters are 49×49, so a whole image must be at least that large.

    Parameters
    ----------
    n_textons, random_state : int, optional
        As in `VZPatch`.

    Attributes
    ----------
    textons_ : (n_features, 8) ndarray
    """

    name = "vz_mr8"
    block_shape = (256, 256)

    @property
    def halo(self) -> int:
        return filter_bank.REACH

    def vectors(self, block: Block) -> Array:
        return filter_bank.responses(block)


def with_contrast_compressed(vectors: Array) -> Array:
    return vectors * _weber_gains(vectors)


def _weber_gains(vectors: Array) -> Array:
    """The factors that take each vector's length to log(1 + length / _WEBER_CONTRAST)."""
    lengths = np.sqrt(np.einsum("ij,ij->j", vectors, vectors))
    return np.log1p(lengths / np.float32(_WEBER_CONTRAST)) / np.maximum(lengths, np.finfo(np.float32).tiny)
