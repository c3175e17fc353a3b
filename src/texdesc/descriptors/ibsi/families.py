"""The families that need a region in one piece, and all six together."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..._engine.masks import bounding_slices
from ..._shared.types import Array
from ..whole import WholeImage
from .levels import Quantising
from .region import FEATURES, Region


class _Families(WholeImage, Quantising):
    families: ClassVar[tuple[str, ...]]
    nanoseconds_a_pixel = 30.0

    def apply(self, image: Array, mask: Array | None) -> Array:
        """The features of an image or of a volume. They are 0 where they are undefined."""
        if mask is not None:
            box = bounding_slices(mask)
            image, mask = image[box], mask[box]
        low, high = extent = self.extent(image, mask, "image" if image.ndim == 2 else "volume")
        if low > high:
            return np.zeros(self.n_features)
        region = Region(self.grid(image, mask, extent), mask, bool(getattr(self, "merge", False)))
        return np.concatenate([getattr(region, family)() for family in self.families])

    def mark_undefined(self, features: Array) -> None:
        ends = np.cumsum([len(FEATURES[family]) for family in self.families])
        for own in np.split(features, ends[:-1], axis=1):
            own[own[:, 0] == 0] = np.nan  # Each family's first feature is otherwise positive.

    def feature_names(self) -> list[str]:
        return [f"{family}_{feature}" for family in self.families for feature in FEATURES[family]]


@dataclass
class GLRLM(_Families):
    """The 16 features of runs of one grey level, along 4 directions or in a volume 13. See :doc:`/ibsi`.

    Parameters
    ----------
    levels, bin_width, merge, value_range : optional
        As in `GLCM`.
    """

    merge: bool = False

    name = "glrlm"
    families = (name,)


@dataclass
class GLSZM(_Families):
    """The 16 features of the sizes of connected zones of one grey level. See :doc:`/ibsi`.

    Parameters
    ----------
    levels, bin_width, value_range : optional
        As in `GLCM`.
    """

    name = "glszm"
    families = (name,)


@dataclass
class GLDZM(_Families):
    """The 16 features of the distances of zones of one grey level from the region's edge. See :doc:`/ibsi`.

    Parameters
    ----------
    levels, bin_width, value_range : optional
        As in `GLCM`.
    """

    name = "gldzm"
    families = (name,)


@dataclass
class NGTDM(_Families):
    """The 5 features of the differences between grey levels and the mean of their neighbours. See :doc:`/ibsi`.

    Parameters
    ----------
    levels, bin_width, value_range : optional
        As in `GLCM`.
    """

    name = "ngtdm"
    families = (name,)


@dataclass
class NGLDM(_Families):
    """The 17 features of how many of its neighbours share a voxel's grey level. See :doc:`/ibsi`.

    Parameters
    ----------
    levels, bin_width, value_range : optional
        As in `GLCM`.
    """

    name = "ngldm"
    families = (name,)


@dataclass
class IBSI(_Families):
    """All 95 texture features of the Image Biomarker Standardisation Initiative. See :doc:`/ibsi`.

    They are those of `GLCM`, `GLRLM`, `GLSZM`, `GLDZM`, `NGTDM` and `NGLDM`, under their names.

    Parameters
    ----------
    levels, bin_width, merge, value_range : optional
        As in `GLCM`.
    """

    merge: bool = False

    name = "ibsi"
    families = tuple(FEATURES)
