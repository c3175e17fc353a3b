"""Finding and reading image files, at their full depth."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import imagecodecs
import numpy as np
import tifffile
from PIL import Image, ImageOps, UnidentifiedImageError

from ._validation import Array

__all__ = ["MAX_PIXELS", "SUFFIXES", "find_images", "read_image", "read_mask"]

PathLike: TypeAlias = str | os.PathLike[str]

#: Larger files are refused before they are decoded. Describe them with `texdesc.dask`.
MAX_PIXELS = 175_000_000
#: The endings, in either case, of the files in a folder that count as images.
SUFFIXES = frozenset(".png .jpg .jpeg .jfif .tif .tiff .bmp .pbm .pgm .ppm .pnm .ras .gif .webp".split())

# Images that we cannot read are still listed, so that they cause an error and are not left out unnoticed.
_FOREIGN_SUFFIXES = frozenset(
    ".jp2 .heic .heif .avif .jxl .dcm .cr2 .nef .dng .czi .nd2 .lif .psd .exr .tga .svs".split()
)
_PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "PPM", "SUN", "GIF", "WEBP")
_GREY_WEIGHTS = np.array([0.2125, 0.7154, 0.0721])  # Those of skimage.color.rgb2gray.
_MAX_SAMPLES = 4 * MAX_PIXELS


def find_images(folder: PathLike) -> list[Path]:
    """List the image files in a folder and below it, in order of their names.

    Hidden files and folders, such as ``.DS_Store`` and ``._brick.png``, and files that are not images, such as
    ``Thumbs.db``, are passed over. Links are followed.

    Parameters
    ----------
    folder : path

    Returns
    -------
    paths : list of pathlib.Path
    """

    def walk(current: Path, ancestors: frozenset[Path]) -> list[Path]:
        found = []
        for entry in sorted(current.iterdir()):
            if entry.name.startswith(".") or entry.name in ("__MACOSX", "@eaDir"):
                continue
            if not entry.is_dir():
                found += [entry] if entry.suffix.lower() in SUFFIXES | _FOREIGN_SUFFIXES else []
            elif entry.resolve() not in ancestors:
                found += walk(entry, ancestors | {entry.resolve()})
        return found

    return walk(Path(folder), frozenset([Path(folder).resolve()]))


def read_image(path: PathLike, *, channel_axis: int | None = None) -> Array:
    """Read a PNG, JPEG, TIFF, BMP, PGM or Sun raster file, at its full depth.

    Parameters
    ----------
    path : path
        A file with one image of at most 175 million pixels. Thumbnails and pyramid levels are passed over.
    channel_axis : int, optional
        Keep the colour, with the channels on this axis. A grey file then gives three equal channels. By default,
        colour becomes grey with the weights of `skimage.color.rgb2gray`. Alpha is always dropped.

    Returns
    -------
    image : ndarray
        In the file's own dtype.

    Raises
    ------
    ValueError
        If the file is damaged, too large, or a stack of several images. The message names it.
    """
    pixels, is_rgb = _decode(path)
    if channel_axis is not None:
        return np.moveaxis(pixels.repeat(3, axis=-1) if pixels.shape[-1] == 1 else pixels, -1, channel_axis)
    return _as_grey(path, pixels, is_rgb)


def read_repaired(path: PathLike, repair_colour: Callable[[Array], Array]) -> Array:
    pixels, is_rgb = _decode(path)
    return _as_grey(path, repair_colour(pixels) if is_rgb and pixels.shape[-1] > 1 else pixels, is_rgb)


def _as_grey(path: PathLike, pixels: Array, is_rgb: bool) -> Array:
    if pixels.shape[-1] == 1:
        return np.ascontiguousarray(pixels[..., 0])
    if not is_rgb:
        raise ValueError(
            f"{os.fspath(path)}: its {pixels.shape[-1]} bands are not RGB, so it has no grey form. "
            "Describe it in colour (channel_axis=-1, or --color)."
        )
    return _to_grey(pixels)


def read_mask(path: PathLike) -> Array:
    """Read a mask from an image file.

    Parameters
    ----------
    path : path

    Returns
    -------
    mask : ndarray of bool
        True wherever the file is not black.
    """
    return np.asarray((_decode(path)[0] != 0).any(axis=-1))


def _to_grey(rgb: Array) -> Array:
    grey = np.empty(rgb.shape[:2], rgb.dtype)
    for start in range(0, len(rgb), 64):  # In bands, since float64 takes eight times the memory of the file.
        band = rgb[start : start + 64]
        mixed = band @ _GREY_WEIGHTS
        if rgb.dtype.kind == "f":
            mixed = np.where((band[..., 0] == band[..., 1]) & (band[..., 1] == band[..., 2]), band[..., 0], mixed)
        grey[start : start + 64] = mixed if rgb.dtype.kind == "f" else np.rint(mixed)
    return grey


def _decode(path: PathLike) -> tuple[Array, bool]:
    """The pixels as (rows, columns, channels) without alpha, and whether the channels are RGB."""
    with Path(path).open("rb") as file:
        is_tiff = imagecodecs.tiff_check(file.read(16))
        file.seek(0)
        try:
            return _decode_tiff(file) if is_tiff else _decode_other(file)
        except UnidentifiedImageError as error:
            raise ValueError(f"{os.fspath(path)}: not an image in a known format. Save it as PNG or TIFF.") from error
        except Image.DecompressionBombError as error:
            raise ValueError(f"{os.fspath(path)}: it has more pixels than the limit, {MAX_PIXELS:,}.") from error
        except Exception as error:  # Decoders raise all kinds of errors on a damaged file.
            cause = error if isinstance(error, _RefusalError) else f"the image is damaged or unsupported ({error})."
            raise ValueError(f"{os.fspath(path)}: {cause}") from error


class _RefusalError(Exception):
    """The file is sound, but is not one image that we can take."""


def _check_extent(n_images: int, height: int, width: int, n_samples: int = 1) -> None:
    if n_images > 1:
        raise _RefusalError(f"it is a stack of {n_images} pages, not one image. Save each page as a file.")
    if height * width > MAX_PIXELS or height * width * n_samples > _MAX_SAMPLES:
        raise _RefusalError(f"at {height}×{width}×{n_samples}, it has more pixels than the limit, {MAX_PIXELS:,}.")


def _decode_other(file: BinaryIO) -> tuple[Array, bool]:
    with Image.open(file, formats=_PILLOW_FORMATS) as image:
        # The further frames of a camera's JPEG are previews.
        _check_extent(1 if image.format == "MPO" else getattr(image, "n_frames", 1), image.height, image.width)
        stored: Any = image.tile[0].args if image.tile else None
        if image.format == "PNG" and stored in ("RGB;16B", "RGBA;16B", "LA;16B"):
            file.seek(0)
            pixels = imagecodecs.png_decode(file.read())  # Pillow would cut these to 8 bits.
            return pixels[..., : 1 if pixels.shape[-1] == 2 else 3], True
        # Pillow stretches a PGM or PPM from its stated white to the range of the mode.
        white = (
            stored[-1]
            if image.format == "PPM" and image.mode in ("L", "I", "RGB") and isinstance(stored, tuple)
            else None
        )
        if image.mode == "RGB" and white is not None and white > 255:
            raise _RefusalError("a colour PPM cannot be read at more than 8 bits. Save it as PNG or TIFF.")
        upright = ImageOps.exif_transpose(image)
        if upright.mode in ("1", "LA"):
            upright = upright.convert("L")
        elif upright.mode not in ("L", "I", "I;16", "F", "RGB"):
            upright = upright.convert("RGBA")
        pixels = np.atleast_3d(np.array(upright))[..., :3]
        if image.format == "PPM" and image.mode == "I":
            pixels = pixels.astype(np.uint16)
        if white is not None:
            pixels = np.rint(pixels * (white / np.iinfo(pixels.dtype).max)).astype(pixels.dtype)
        return pixels, True


def _is_preview(page: Any, main: Any) -> bool:
    """Whether the page is marked as a thumbnail, level or mask, or is the main page at half its size or less."""
    shrink = page.imagewidth / main.imagewidth
    return bool(
        page.is_reduced or page.is_mask or (shrink <= 0.51 and abs(page.imagelength - shrink * main.imagelength) <= 1)
    )


def _decode_tiff(file: BinaryIO) -> tuple[Array, bool]:
    with tifffile.TiffFile(file) as tiff:
        series = max(tiff.series, key=lambda series: series.keyframe.imagelength * series.keyframe.imagewidth)
        page = series.keyframe
        images = [other for other in tiff.series if other is series or not _is_preview(other.keyframe, page)]
        height, width, n_samples = page.imagelength, page.imagewidth, page.samplesperpixel
        n_images = sum(max(other.size // (other.keyframe.size // other.keyframe.imagedepth), 1) for other in images)
        _check_extent(n_images, height, width, n_samples)
        pixels = page.asarray(squeeze=False)  # (separate samples, depth, rows, columns, interleaved samples)
    pixels = np.moveaxis(pixels[:, 0], 0, -1).reshape(height, width, n_samples)
    kinds, kind = tifffile.PHOTOMETRIC, page.photometric
    if kind == kinds.PALETTE:
        colours = np.asarray(page.colormap).T
        is_8bit = np.all((colours % 257 == 0) | (colours % 256 == 0))  # TIFF stretches every palette to 16 bits.
        return ((colours >> 8).astype(np.uint8) if is_8bit else colours)[pixels[..., 0]], True
    if kind == kinds.RGB or (kind == kinds.YCBCR and page.compression == tifffile.COMPRESSION.JPEG):
        return pixels[..., :3], True
    if kind not in (kinds.MINISBLACK, kinds.MINISWHITE):
        raise _RefusalError(f"its colour space is {getattr(kind, 'name', kind)}. Save it as grey or RGB.")
    if page.extrasamples and page.extrasamples[-1] != tifffile.EXTRASAMPLE.UNSPECIFIED:
        pixels = pixels[..., :-1]
    if kind == kinds.MINISWHITE:
        pixels = (
            (2**page.bitspersample - 1) - pixels
            if pixels.dtype.kind == "u"
            else ~pixels
            if pixels.dtype.kind in "bi"
            else -pixels
        )
    return pixels * np.uint8(255) if pixels.dtype == bool else pixels, False
