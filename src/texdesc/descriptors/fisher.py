"""Fisher vectors of local features."""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._engine.masks import mirrored_crop
from .._engine.threads import check_for_stop
from .._shared.types import Array
from .._shared.validation import check_integer, check_numbers, check_seed, finite_range
from .textons import VZMR8, with_contrast_compressed
from .whole import USER_CODE, WholeImage

_TRAINING_VECTORS = 64_000
_ROUNDS = 30  # Of expectation-maximisation.
_LEAST_VARIANCE = 1e-4  # As a share of the features' own.
_POSTERIORS_AT_ONCE = 2**17


@dataclass
class Fisher(WholeImage):
    """The improved Fisher vector of some local features. It is fitted, without labels.

    With the last convolution of a VGG network as the features, it is FV-VGGVD (Cimpoi, Maji and Vedaldi, CVPR 2015).

    Parameters
    ----------
    local_features : callable, optional
        A function from an image, with its channels last if it has any, to an array with a vector on its last axis. With
        a mask, it gets the region's bounding box, and only the vectors of a 3-D result that lie in the region count.
        By default, the eight responses of `VZMR8` at every pixel of each channel.
    n_components : int, optional
        The number of Gaussians.
    random_state : int, optional
        The seed of the sampling and of the mixture.

    Attributes
    ----------
    weights_ : (n_components,) ndarray
    means_, variances_ : (n_components, n_dimensions) ndarray
    """

    local_features: Callable[[Array], Any] | None = None
    n_components: int = 64
    random_state: int = 0

    name = "fisher"
    metric = "euclidean"
    learns = True
    nanoseconds_a_pixel = 400.0

    @property
    def sees_color(self) -> bool:  # type: ignore[override]
        return self.local_features is not None

    @property
    def runs_user_code(self) -> bool:  # type: ignore[override]
        return self.local_features is not None

    def check(self) -> None:
        if not (self.local_features is None or callable(self.local_features)):
            raise TypeError(f"local_features must be a function, not {self.local_features!r}.")
        check_integer(self.n_components, "n_components", 1, 4096)
        check_seed(self.random_state)

    def _vectors(self, image: Array, mask: Array | None) -> Iterator[Array]:
        """The local features, in batches with a row for each."""
        if self.local_features is None:
            bank = VZMR8()
            for block in bank.plan.surveyed_blocks(bank.source_of(image, mask)):
                vectors = with_contrast_compressed(bank.vectors(block)).T
                yield vectors if block.mask is None else vectors[block.counted().ravel()]
            return
        image, mask = (image, None) if mask is None else mirrored_crop(image, mask)
        with USER_CODE:
            result = self.local_features(np.array(image))
            grid = check_numbers(result, "The result of local_features").astype(np.float32)
        finite_range(grid, "The result of local_features")
        if mask is not None and grid.ndim == 3:
            rows, columns = ((np.arange(n) + 0.5) * side // n for n, side in zip(grid.shape, mask.shape, strict=False))
            is_inside = mask[np.ix_(rows.astype(int), columns.astype(int))]
            grid = grid[is_inside] if is_inside.any() else grid
        yield grid.reshape(-1, grid.shape[-1])

    def learn(self, images: Iterator[tuple[Array, Array | None]], labels: Array | None) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        rng, samples = np.random.default_rng(self.random_state), list(images)
        an_image = math.ceil(_TRAINING_VECTORS / len(samples))
        vectors = (np.concatenate(list(self._vectors(*sample))) for sample in samples)
        chosen = np.concatenate(
            [each[rng.choice(len(each), min(an_image, len(each)), replace=False)] for each in vectors]
        )
        mixture = GaussianMixture(
            min(int(self.n_components), len(chosen)),
            covariance_type="diag",
            reg_covar=_LEAST_VARIANCE * float(chosen.var(axis=0).mean()) + 1e-12,
            max_iter=_ROUNDS,
            init_params="k-means++",
            random_state=int(self.random_state),
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # A rough mixture serves as well.
            mixture.fit(chosen.astype(np.float64))
        self.weights_, self.means_, self.variances_ = mixture.weights_, mixture.means_, mixture.covariances_

    def learnt_shapes(self) -> dict[str, tuple[int | None, ...]]:
        return {"weights_": self.means_.shape[:1], "means_": (None, None), "variances_": self.means_.shape}

    def _moments(self, vectors: Array) -> Array:
        """For each Gaussian, the sums of 1, x and x², weighted by its posterior."""
        if vectors.shape[1] != self.means_.shape[1]:
            raise ValueError(
                f"local_features gives vectors of {vectors.shape[1]}, but gave {self.means_.shape[1]} to fit."
            )
        check_for_stop()
        precisions = 1 / self.variances_
        constants = np.log(self.weights_) + (np.log(precisions) - self.means_**2 * precisions).sum(axis=1) / 2
        powers = np.vstack([np.ones(len(vectors)), vectors.T, np.square(vectors.T, dtype=np.float64)])
        posteriors = np.column_stack([constants, self.means_ * precisions, -precisions / 2]) @ powers
        posteriors -= posteriors.max(axis=0)
        posteriors = np.exp(np.maximum(posteriors, -60), dtype=np.float32)  # Any less would be slow, as a subnormal.
        return posteriors @ (powers / posteriors.sum(axis=0)).T

    def apply(self, image: Array, mask: Array | None) -> Array:
        step = max(_POSTERIORS_AT_ONCE // len(self.weights_), 1)
        batches = (each[i : i + step] for each in self._vectors(image, mask) for i in range(0, len(each), step))
        count, first, second = np.split(sum(map(self._moments, batches)), [1, 1 + self.means_.shape[1]], axis=1)
        # The sums of z and of z² − 1, for z = (x − mean) / deviation.
        shifts = (first - count * self.means_) / np.sqrt(self.variances_)
        spreads = (second - 2 * self.means_ * first + count * self.means_**2) / self.variances_ - count
        gradients = np.stack([shifts, spreads / math.sqrt(2)]) / np.sqrt(self.weights_)[:, None]
        roots = (np.sign(gradients) * np.sqrt(np.abs(gradients))).ravel()
        return roots / (np.linalg.norm(roots) or 1)

    def feature_names(self) -> list[str]:
        return [
            f"fisher_{which}{k}_feature{d}" for which in ("mean", "spread") for k, d in np.ndindex(self.means_.shape)
        ]
