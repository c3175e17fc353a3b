"""Describing one image, and naming its features."""

from typing import Any

from .._engine import threads
from .._shared.types import Array, ImageLike
from .._shared.validation import check_flag
from ..descriptors import as_descriptor
from ..io.sources import read_picture
from .extractor import make_extractor
from .volumes import volume_feature_names


def describe(
    image: ImageLike,
    descriptor: Any = "robust",
    *,
    mask: ImageLike | None = None,
    cell_size: int | tuple[int, int] | None = None,
    channel_axis: int | None = None,
    workers: int | None = None,
    **params: Any,
) -> Array:
    """Describe the texture of an image by a feature vector.

    Parameters
    ----------
    image : array_like, path or PIL.Image.Image
        Of any integer, float or boolean dtype. An array with three or four channels last is RGB or RGBA, and is read
        as its file would be: alpha is dropped, and colour is made grey. A file's declared no-data value is masked.
    descriptor : str, Descriptor or callable, optional
        A name from :doc:`/descriptors`, an object from `texdesc.descriptors`, or a function from an image to a vector.
        ``"robust+clbp"`` or a list joins several. The default withstands rotation, damage, noise and blur together.
    mask : (M, N) array_like or path, optional
        Describe only the region where this is not zero. Values outside it have no effect, and may be NaN.
    cell_size : int or (int, int), optional
        Describe each cell of a grid that starts at the top left. Rows and columns that do not fill a cell
        are left out. A cell that lies wholly outside `mask` is all zeros.
    channel_axis : int, optional
        The axis of the channels. Each is described apart, and the vectors are joined with equal weight.
    workers : int, optional
        The most threads to use. By default, one for each core if the image is large enough to gain.
    **params
        The descriptor's own parameters. :doc:`/descriptors` lists them.

    Returns
    -------
    features : (n_features,) or (rows, columns, n_features) ndarray of float64
        A vector of histograms sums to 1.

    See Also
    --------
    describe_many, describe_regions, feature_names, chi2_distance

    Examples
    --------
    >>> from skimage.data import gravel
    >>> describe(gravel(), "lbp", n_points=24, radius=3, method="uniform").shape
    (26,)
    >>> describe(gravel(), "rambp", cell_size=128).shape
    (4, 4, 256)
    """
    extractor = make_extractor(descriptor, params, cell_size, channel_axis)
    with threads.limit(workers):
        return extractor.describe(read_picture(image, mask, channel_axis))


def n_features(descriptor: Any = "robust", **params: Any) -> int:
    """Tell the length of a descriptor's vector, for one channel. It never depends on the image.

    Parameters
    ----------
    descriptor, **params : optional
        As in `describe`.

    Returns
    -------
    n_features : int

    Examples
    --------
    >>> n_features("lbp", n_points=8, method="nri_uniform")
    59
    """
    return len(feature_names(descriptor, **params))


def feature_names(descriptor: Any = "robust", *, volume: bool = False, **params: Any) -> list[str]:
    """Name each feature of a descriptor's vector, for one channel.

    Parameters
    ----------
    descriptor, **params : optional
        As in `describe`.
    volume : bool, optional
        Name those of `describe_volume`.

    Returns
    -------
    names : list of str

    Examples
    --------
    >>> feature_names("lbp", radius=2, method="uniform")[3]
    'lbp_r2_uniform3'
    """
    chosen = as_descriptor(descriptor, **params)
    chosen.check_fitted()
    return volume_feature_names(chosen) if check_flag(volume, "volume") else chosen.feature_names()
