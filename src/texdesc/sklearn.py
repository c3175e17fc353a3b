"""scikit-learn estimators."""

import itertools
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from ._engine import threads
from ._features.extractor import Extractor
from ._matching.comparison import elect
from ._matching.search import retrieve
from ._shared.estimators import ImageEstimator
from ._shared.types import Array
from ._shared.validation import check_integer, refuse_masked
from .descriptors import as_descriptor
from .io.batches import Batch, Item, map_images

__all__ = ["Chi2Classifier", "TextureFeatures"]

_TIE_BREAK = 1e-9  # Of a vote.


class TextureFeatures(TransformerMixin, ImageEstimator):
    """Turn images into feature vectors, with `texdesc.describe_many`.

    The input is a list or a stack of images, or a list, series or one-column table of paths. A descriptor that learns
    is fitted afresh by `fit`, which also fixes the level of white. Each method takes `masks`, with one for each image.

    Parameters
    ----------
    descriptor : str, Descriptor or callable, optional
        As in `texdesc.describe`. A search can set a single parameter of it, as ``descriptor__radius``.
    params : dict, optional
        Its parameters.
    cell_size, channel_axis, workers : optional
        As in `texdesc.describe`. The vectors of the cells are joined row by row.

    Attributes
    ----------
    descriptor_ : Descriptor
        The descriptor with its parameters, and with what it has learnt.
    n_features_out_ : int

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> TextureFeatures("lbp", {"method": "uniform"}).fit_transform([brick(), grass()]).shape
    (2, 10)
    """

    def __init__(
        self,
        descriptor: Any = "robust",
        params: dict[str, Any] | None = None,
        *,
        cell_size: int | tuple[int, int] | None = None,
        channel_axis: int | None = None,
        workers: int | None = None,
    ) -> None:
        self.descriptor = descriptor
        self.params = params
        self.cell_size = cell_size
        self.channel_axis = channel_axis
        self.workers = workers

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of a descriptor that was given by name go into `params`.

        Parameters
        ----------
        **params
            The new values.

        Returns
        -------
        self : TextureFeatures
        """
        nested = {key.partition("__")[2]: params.pop(key) for key in list(params) if key.startswith("descriptor__")}
        super().set_params(**params)
        if nested and hasattr(self.descriptor, "set_params"):
            self.descriptor = as_descriptor(self.descriptor, **nested)
        elif nested:
            self.params = (self.params or {}) | nested
        return self

    def fit(self, X: Any, y: Any = None, masks: Any = None) -> Self:
        """Check the parameters, let the descriptor learn if it does, and find the number of features.

        Parameters
        ----------
        X : iterable of array_like, path or PIL.Image.Image
            The images.
        y : sequence, optional
            The class of each, for a descriptor that learns from labels.
        masks : iterable of array_like, path or None, optional
            The region of each that counts.

        Returns
        -------
        self : TextureFeatures
        """
        items = self._learn(Batch(X, masks, self.channel_axis), y)
        is_plain = all(member.has_fixed_length for member in self.descriptor_.members)
        if is_plain and self.cell_size is None and self.channel_axis is None:
            self._note_shape((len(self.descriptor_.feature_names()),))
        else:
            self._note_shape(self._extractor.describe_batch(itertools.islice(items, 1), workers=self.workers).shape[1:])
        return self

    def fit_transform(self, X: Any, y: Any = None, masks: Any = None) -> Array:
        """Describe the images, in one pass if nothing is learnt, so that `X` may be a generator.

        Parameters
        ----------
        X : iterable of array_like, path or PIL.Image.Image
            The images.
        y : sequence, optional
            The class of each, for a descriptor that learns from labels.
        masks : iterable of array_like, path or None, optional
            The region of each that counts.

        Returns
        -------
        features : (n_images, n_features) ndarray of float64
        """
        items = self._learn(Batch(X, masks, self.channel_axis), y)
        features = self._extractor.describe_batch(items, workers=self.workers)
        self._note_shape(features.shape[1:])
        return features.reshape(len(features), self.n_features_out_)

    def transform(self, X: Any, masks: Any = None) -> Array:
        """Describe the images.

        Parameters
        ----------
        X : iterable of array_like, path or PIL.Image.Image
            The images.
        masks : iterable of array_like, path or None, optional
            The region of each that counts.

        Returns
        -------
        features : (n_images, n_features) ndarray of float64
        """
        extractor = getattr(self, "_extractor", None) or self._new_extractor()
        features = extractor.describe_batch(Batch(X, masks, self.channel_axis), workers=self.workers)
        if len(features) and features.shape[1:] != getattr(self, "_shape", features.shape[1:]):
            raise ValueError(
                f"X gives features of shape {features.shape[1:]}, but the fitted images gave {self._shape}. "
                "All must have the same number of channels and cells."
            )
        return features.reshape(len(features), np.prod(features.shape[1:]))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the features, as `texdesc.feature_names` does. The channel and the cell follow, if there are several.

        Parameters
        ----------
        input_features : None, optional
            It is ignored, since images have no named columns.

        Returns
        -------
        names : (n_features,) ndarray of str
        """
        check_is_fitted(self, "n_features_out_")
        *cells, length = self._shape
        names = self._extractor.feature_names(length, self._n_channels)
        if cells:
            names = [f"{name}_row{row}_column{column}" for row, column in np.ndindex(*cells) for name in names]
        return np.array(names, object)

    def _new_extractor(self) -> Extractor:
        cell_size: Any = self.cell_size
        return Extractor(as_descriptor(self.descriptor, **self.params or {}), cell_size, self.channel_axis)

    def _learn(self, items: Iterable[Item], y: Any) -> Iterable[Item]:
        """Set `descriptor_`, and return the items in a form that can still be read."""
        extractor, self._n_channels = self._new_extractor(), None
        if extractor.descriptor.learns or extractor.needs_white:
            with threads.limit(self.workers):
                items = list(items)
                extractor = extractor.with_depth_of(items)
                extractor = extractor.fitted(items, y) if extractor.descriptor.learns else extractor
        self._extractor, self.descriptor_ = extractor, extractor.descriptor
        if self.channel_axis is not None:
            items = iter(items)
            head = list(itertools.islice(items, 1))
            for first in map_images(extractor.read, head).results:
                self._n_channels = first.with_channels().pixels.shape[-1]
            return itertools.chain(head, items)
        return items

    def _note_shape(self, shape: tuple[int, ...]) -> None:
        self._shape, self.n_features_out_ = shape, int(np.prod(shape))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False  # A descriptor that does need it says so itself.
        return tags


class Chi2Classifier(ClassifierMixin, BaseEstimator):
    """Classify by the nearest neighbours in χ² distance, as `texdesc.knn_classify` does.

    Parameters
    ----------
    n_neighbors : int, optional
        The number of neighbours that vote. A tie goes to the tied class that has the nearest member.
    workers : int, optional
        The most threads to use. By default, one for each core if the job is large enough to gain.

    Attributes
    ----------
    classes_ : (n_classes,) ndarray
        The labels, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> Chi2Classifier().fit([[1, 0], [0, 1]], ["brick", "grass"]).predict([[0.9, 0.1]]).tolist()
    ['brick']
    """

    def __init__(self, n_neighbors: int = 1, *, workers: int | None = None) -> None:
        self.n_neighbors = n_neighbors
        self.workers = workers

    def fit(self, X: Any, y: Any) -> Self:
        """Remember the training vectors and their classes.

        Parameters
        ----------
        X : (n, n_features) array_like
            Non-negative vectors.
        y : (n,) array_like
            The class of each.

        Returns
        -------
        self : Chi2Classifier
        """
        check_integer(self.n_neighbors, "n_neighbors", 1)
        refuse_masked(X, "X")
        X, y = validate_data(self, X, y)
        check_non_negative(X, "Chi2Classifier.fit")
        check_classification_targets(y)
        self.vectors_ = X
        self.classes_, self.targets_ = np.unique(y, return_inverse=True)
        return self

    def predict(self, X: Any) -> Array:
        """Give each vector its class.

        Parameters
        ----------
        X : (n, n_features) array_like
            Non-negative vectors.

        Returns
        -------
        labels : (n,) ndarray
        """
        winners = elect(self._neighbours(X), self.targets_)
        return self.classes_[self.targets_[winners]]

    def predict_proba(self, X: Any) -> Array:
        """Give each class its share of the votes. The winner of a tie gets a billionth more than the others.

        Parameters
        ----------
        X : (n, n_features) array_like
            Non-negative vectors.

        Returns
        -------
        shares : (n, n_classes) ndarray of float64
        """
        votes = self._neighbours(X)
        shares = np.zeros((len(votes), len(self.classes_)))
        np.add.at(shares, (np.arange(len(votes))[:, None], self.targets_[votes]), 1)
        is_tied = (shares == shares.max(axis=1, keepdims=True)).sum(axis=1) > 1
        shares[is_tied, self.targets_[elect(votes, self.targets_)][is_tied]] += _TIE_BREAK
        return shares / shares.sum(axis=1, keepdims=True)

    def _neighbours(self, X: Any) -> Array:
        check_is_fitted(self)
        refuse_masked(X, "X")
        if self.n_neighbors > len(self.vectors_):
            raise ValueError(f"n_neighbors is {self.n_neighbors}, but only {len(self.vectors_)} vectors were fitted.")
        queries = validate_data(self, X, reset=False)
        return retrieve(self.vectors_, queries, self.n_neighbors, workers=self.workers).indices

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags
