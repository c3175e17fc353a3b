"""scikit-learn estimators. They need the ``sklearn`` extra."""

from typing import Any, Self

import numpy as np

from ._comparison import elect
from ._extras import needs_extra
from ._validation import Array, check_integer, refuse_masked
from .batches import describe_many
from .features import n_features
from .matching import retrieve

with needs_extra("sklearn", "scikit-learn"):
    from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

__all__ = ["Chi2Classifier", "TextureFeatures"]


class TextureFeatures(TransformerMixin, BaseEstimator):
    """Turn images into feature vectors, with `texdesc.describe_many`.

    The input is a list or a stack of images, or a list, series or one-column table of paths. Nothing is learnt.

    Parameters
    ----------
    descriptor : str, optional
        The descriptor's name.
    params : dict, optional
        Its parameters. To search them, list several dicts in the grid.
    cell_size, channel_axis, workers : optional
        As in `texdesc.describe`. The vectors of the cells are joined row by row.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> TextureFeatures("lbp", {"method": "uniform"}).fit_transform([brick(), grass()]).shape
    (2, 10)
    """

    def __init__(
        self,
        descriptor: str = "robust",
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

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters, and find the number of features."""
        self.n_features_out_ = n_features(self.descriptor, **self.params or {})
        if self.cell_size is not None or self.channel_axis is not None:
            self.n_features_out_ = self._describe(_as_images(X)[:1]).shape[1]
        return self

    def fit_transform(self, X: Any, y: Any = None, **_fit_params: Any) -> Array:
        """Describe the images, in one pass, so that `X` may be a generator."""
        features = self._describe(_as_images(X))
        self.n_features_out_ = features.shape[1]
        return features

    def transform(self, X: Any) -> Array:
        """Describe the images."""
        return self._describe(_as_images(X))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the features: ``rambp_0``, ``rambp_1`` and so on."""
        check_is_fitted(self, "n_features_out_")
        return np.array([f"{self.descriptor}_{i}" for i in range(self.n_features_out_)], object)

    def _describe(self, images: Any) -> Array:
        options: dict[str, Any] = {
            "cell_size": self.cell_size,
            "channel_axis": self.channel_axis,
            "workers": self.workers,
        }
        features = describe_many(images, self.descriptor, **options, **self.params or {})
        return features.reshape(len(features), np.prod(features.shape[1:]))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = True
        return tags


def _as_images(X: Any) -> Any:
    """The images in a series or a one-column table, which do not iterate as a list does."""
    array = X.to_numpy() if hasattr(X, "to_numpy") else X
    is_column = isinstance(array, np.ndarray) and array.dtype.kind in "OU" and array.shape[1:] == (1,)
    return array[:, 0] if is_column else array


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
        """Remember the training vectors and their classes."""
        check_integer(self.n_neighbors, "n_neighbors", 1)
        refuse_masked(X, "X")
        X, y = validate_data(self, X, y)
        check_non_negative(X, "Chi2Classifier.fit")
        check_classification_targets(y)
        self.vectors_ = X
        self.classes_, self.targets_ = np.unique(y, return_inverse=True)
        return self

    def predict(self, X: Any) -> Array:
        """Give each vector its class."""
        winners = elect(self._neighbours(X), self.targets_)
        return self.classes_[self.targets_[winners]]

    def predict_proba(self, X: Any) -> Array:
        """Give each class its share of the votes."""
        votes = self._neighbours(X)
        shares = np.zeros((len(votes), len(self.classes_)))
        np.add.at(shares, (np.arange(len(votes))[:, None], self.targets_[votes]), 1)
        return shares / self.n_neighbors

    def _neighbours(self, X: Any) -> Array:
        check_is_fitted(self)
        refuse_masked(X, "X")
        if self.n_neighbors > len(self.vectors_):
            raise ValueError(f"n_neighbors is {self.n_neighbors}, but only {len(self.vectors_)} vectors were fitted.")
        return retrieve(
            self.vectors_, validate_data(self, X, reset=False), self.n_neighbors, workers=self.workers
        ).indices

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags
