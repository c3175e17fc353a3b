"""An image as its file holds it, and the errors that reading a file can end in."""

import contextlib
import os
import traceback
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, UnidentifiedImageError

from .._shared.types import Array, PathLike
from .scans import SCAN_SUFFIXES

#: Larger files are refused before they are decoded. Describe them with `texdesc.dask`.
MAX_PIXELS = 175_000_000
_MAX_SAMPLES = 4 * MAX_PIXELS

_DECODERS = ("PIL", "tifffile", "imagecodecs", "xml")
_NO_PICTURES = {
    SCAN_SUFFIXES: "it is a scan, and no picture. Use read_volume, or the command's --volumes or --labels.",
    (".dcm", ".dicom"): "it is a single DICOM file. Give read_volume the folder of its series.",
}


class Stored(NamedTuple):
    samples: Array  # (rows, columns, channels), without alpha. With a palette, they are its indices.
    is_rgb: bool = False  # Whether the first three channels are.
    alpha: Array | None = None
    palette: Array | None = None  # (entries, 3)
    is_measured: bool = False  # Whether the samples are measurements, which a palette or inversion only displays.
    white_is_zero: int | None = None  # If so, the bits of a sample.
    has_data: Array | None = None  # False at the pixels that the file declares to have none.
    is_lossy: bool = False
    n_slices: int = 1  # Those of a stack lie one below another.

    def upright(self, orientation: Any) -> "Stored":
        planes: Any = {"samples": self.samples, "alpha": self.alpha, "has_data": self.has_data}
        planes = {key: upright(each, orientation) for key, each in planes.items() if each is not None}
        return self._replace(**planes)

    def as_slices(self, image: Array) -> Array:
        """A map of its pixels, with a first axis for the slices if it is a stack."""
        return image if self.n_slices == 1 else image.reshape(self.n_slices, -1, image.shape[1])


def upright(pixels: Array, orientation: Any) -> Array:
    """Undo an orientation, as Exif and TIFF number them."""
    pixels = pixels[::-1] if orientation in (3, 4, 6, 7) else pixels
    pixels = pixels[:, ::-1] if orientation in (2, 3, 7, 8) else pixels
    return pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels


class RefusalError(Exception):
    """Why a file cannot be taken, in words that follow its name."""


def check_extent(n_images: int, height: int, width: int, n_samples: int = 1) -> None:
    if n_images > 1:
        raise RefusalError(
            f"it is a stack of {n_images} pages, not one image. Use read_volume, or the command's --volumes."
        )
    if height * width > MAX_PIXELS or height * width * n_samples > _MAX_SAMPLES:
        raise RefusalError(f"at {height}×{width}×{n_samples}, it has more pixels than the limit, {MAX_PIXELS:,}.")


def one_channel(samples: Array, channel: int) -> Array:
    """That of some samples whose channels are last."""
    if channel >= samples.shape[-1]:
        raise ValueError(f"it has no channel {channel}, but only {samples.shape[-1]}, which are numbered from 0.")
    return np.ascontiguousarray(samples[..., channel])


@contextlib.contextmanager
def explaining(path: PathLike) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file into an error that names the file and the cause."""
    name = os.fspath(path)
    for endings, cause in _NO_PICTURES.items():
        if name.lower().endswith(endings):
            raise ValueError(f"{name}: {cause}")
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # Decoders raise all kinds of errors on a damaged file.
        raise ValueError(f"{name}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, RefusalError):
        return str(error)
    if isinstance(error, UnidentifiedImageError):
        return "not an image in a known format. Save it as PNG or TIFF."
    if isinstance(error, Image.DecompressionBombError):
        return f"it has more pixels than the limit, {MAX_PIXELS:,}."
    modules = [str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_tb(error.__traceback__)]
    if any(module.partition(".")[0] in _DECODERS for module in (*modules, type(error).__module__)):
        return f"the image is damaged or unsupported ({error})."
    return f"texdesc failed on it, through a fault of its own ({type(error).__name__}: {error}). Please report this."
