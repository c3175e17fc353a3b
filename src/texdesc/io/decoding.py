"""From a file to the values that it stores. Pillow, tifffile and imagecodecs do the work."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import imagecodecs
import numpy as np
import tifffile
from PIL import Image, PngImagePlugin, UnidentifiedImageError
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from .._shared.types import Array, PathLike

#: Larger files are refused before they are decoded. Describe them with `texdesc.dask`.
MAX_PIXELS = 175_000_000
_MAX_SAMPLES = 4 * MAX_PIXELS

_PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "PPM", "SUN", "GIF", "WEBP", "JPEG2000", "AVIF")
_LOSSY_FORMATS = ("JPEG", "MPO", "WEBP", "JPEG2000", "AVIF")
_OTHER_READERS = {
    (".nii", ".nii.gz"): ("NIfTI", "nibabel or SimpleITK"),
    (".dcm", ".dicom"): ("DICOM", "pydicom or SimpleITK"),
    (".nrrd", ".mha"): ("this format of volumes", "SimpleITK"),
}
_ORIENTATION_TAG = 274
_PILLOW_SETTINGS = threading.Lock()


class Stored(NamedTuple):
    """An image as its file holds it."""

    samples: Array  # (rows, columns, channels), without alpha. With a palette, they are its indices.
    is_rgb: bool = False  # Whether the first three channels are.
    alpha: Array | None = None
    palette: Array | None = None  # (entries, 3)
    is_measured: bool = False  # Whether the samples are measurements, which a palette or inversion only displays.
    white_is_zero: int | None = None  # If so, the bits of a sample.
    no_data: float | None = None
    is_lossy: bool = False

    def upright(self, orientation: Any) -> "Stored":
        alpha = None if self.alpha is None else _upright(self.alpha, orientation)
        return self._replace(samples=_upright(self.samples, orientation), alpha=alpha)


class RefusalError(Exception):
    """The file is sound, but is not one image that we can take."""


def decode(path: PathLike) -> Stored:
    with Path(path).open("rb") as file, explaining(path):
        return _decode_tiff(file) if is_tiff(file) else _decode_other(file)


def is_stack(path: PathLike) -> bool:
    """Whether it is a TIFF file of several images."""
    with Path(path).open("rb") as file, explaining(path):
        if not is_tiff(file):
            return False
        with open_tiff(file) as tiff:
            return main_page(tiff)[1] > 1


def is_tiff(file: BinaryIO) -> bool:
    start = file.read(16)
    file.seek(0)
    return bool(imagecodecs.tiff_check(start))


@contextlib.contextmanager
def explaining(path: PathLike) -> Iterator[None]:
    """Turn whatever a decoder raises into an error that names the file and the cause."""
    name = os.fspath(path)
    for endings, (format_name, reader) in _OTHER_READERS.items():
        if name.lower().endswith(endings):
            raise ValueError(f"{name}: texdesc does not read {format_name}. Read it with {reader}, and pass the array.")
    try:
        yield
    except UnidentifiedImageError as error:
        raise ValueError(f"{name}: not an image in a known format. Save it as PNG or TIFF.") from error
    except Image.DecompressionBombError as error:
        raise ValueError(f"{name}: it has more pixels than the limit, {MAX_PIXELS:,}.") from error
    except MemoryError:
        raise
    except Exception as error:  # Decoders raise all kinds of errors on a damaged file.
        cause = error if isinstance(error, RefusalError) else f"the image is damaged or unsupported ({error})."
        raise ValueError(f"{name}: {cause}") from error


def _upright(pixels: Array, orientation: Any) -> Array:
    """Undo an orientation, as Exif and TIFF number them."""
    pixels = pixels[::-1] if orientation in (3, 4, 6, 7) else pixels
    pixels = pixels[:, ::-1] if orientation in (2, 3, 7, 8) else pixels
    return pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels


def _check_extent(n_images: int, height: int, width: int, n_samples: int = 1) -> None:
    if n_images > 1:
        raise RefusalError(
            f"it is a stack of {n_images} pages, not one image. Use read_volume, or the command's --volumes."
        )
    if height * width > MAX_PIXELS or height * width * n_samples > _MAX_SAMPLES:
        raise RefusalError(f"at {height}×{width}×{n_samples}, it has more pixels than the limit, {MAX_PIXELS:,}.")


def _with_alpha_apart(pixels: Array) -> Stored:
    """Grey or RGB, either of which may be followed by alpha."""
    samples = np.atleast_3d(pixels)
    if samples.shape[-1] in (2, 4):
        return Stored(samples[..., :-1], is_rgb=samples.shape[-1] == 4, alpha=samples[..., -1])
    return Stored(samples, is_rgb=samples.shape[-1] == 3)


def from_pillow(image: Image.Image) -> Stored:
    if image.mode in ("P", "PA"):
        palette = np.array(image.getpalette("RGB") or [], np.uint8).reshape(-1, 3)
        alpha = np.array(image.convert("RGBA"))[..., 3] if image.has_transparency_data else None
        return Stored(np.atleast_3d(np.array(image))[..., :1], alpha=alpha, palette=palette)
    if image.mode not in ("1", "L", "LA", "I", "F", "RGB", "RGBA") and not image.mode.startswith("I;16"):
        image = image.convert("RGB")
    return _with_alpha_apart(np.array(image.convert("L") if image.mode == "1" else image))


def _open_with_pillow(file: BinaryIO) -> Any:
    # Pillow refuses a colour profile beyond MAX_TEXT_CHUNK. Its limit on all text together still holds.
    with _PILLOW_SETTINGS:
        usual, PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_CHUNK, PngImagePlugin.MAX_TEXT_MEMORY
        try:
            return Image.open(file, formats=_PILLOW_FORMATS)
        finally:
            PngImagePlugin.MAX_TEXT_CHUNK = usual


def _decode_other(file: BinaryIO) -> Stored:
    with _open_with_pillow(file) as image:
        # The further frames of a camera's JPEG are previews.
        _check_extent(1 if image.format == "MPO" else getattr(image, "n_frames", 1), image.height, image.width)
        encoding = image.tile[0].args if image.tile else None
        is_deep_png = image.format == "PNG" and encoding in ("RGB;16B", "RGBA;16B", "LA;16B")
        if is_deep_png or (image.format in ("JPEG2000", "AVIF") and image.mode not in ("P", "PA", "CMYK")):
            file.seek(0)  # Pillow would cut these to 8 bits.
            codec = {"JPEG2000": "jpeg2k"}.get(image.format, image.format.lower())
            stored = _with_alpha_apart(imagecodecs.imread(file.read(), codec=codec))
        elif image.format == "PPM" and image.mode in ("L", "I", "RGB"):
            stored = _decode_netpbm(image, encoding[-1] if isinstance(encoding, tuple) else None)
        else:
            stored = from_pillow(image)
        with contextlib.suppress(Exception):  # Damaged Exif data does not harm the pixels.
            stored = stored.upright(image.getexif().get(_ORIENTATION_TAG))
        return stored._replace(is_lossy=image.format in _LOSSY_FORMATS)


def _decode_netpbm(image: Image.Image, white: int | None) -> Stored:
    """Pillow stretches these from their stated white to the range of its mode, which this undoes."""
    if image.mode == "RGB" and white is not None and white > 255:
        raise RefusalError("a colour PPM cannot be read at more than 8 bits. Save it as PNG or TIFF.")
    pixels: Array = np.array(image).astype(np.uint16 if image.mode == "I" else np.uint8)
    if white is not None:
        pixels = np.rint(pixels * (white / np.iinfo(pixels.dtype).max)).astype(pixels.dtype)
    return _with_alpha_apart(pixels)


def _is_preview(page: Any, main: Any) -> bool:
    """Whether the page is marked as a thumbnail, level or mask, or is the main page at half its size or less."""
    shrink = page.imagewidth / main.imagewidth
    return bool(
        page.is_reduced or page.is_mask or (shrink <= 0.51 and abs(page.imagelength - shrink * main.imagelength) <= 1)
    )


def open_tiff(file: Any) -> tifffile.TiffFile:
    return tifffile.TiffFile(file, is_ome=False)  # OME metadata would draw in the other files of a set.


def main_page(tiff: tifffile.TiffFile) -> tuple[Any, int]:
    """The largest page, and the number of images in the file that are no previews of it."""
    series = max(tiff.series, key=lambda series: series.keyframe.imagelength * series.keyframe.imagewidth)
    page = series.keyframe
    if max(np.add(page.dataoffsets, page.databytecounts)) > tiff.filehandle.size:
        raise ValueError("the file is cut short")
    images = [other for other in tiff.series if other is series or not _is_preview(other.keyframe, page)]
    return page, sum(max(other.size // (other.keyframe.size // other.keyframe.imagedepth), 1) for other in images)


def _decode_tiff(file: BinaryIO) -> Stored:
    with open_tiff(file) as tiff:
        page, n_images = main_page(tiff)
        _check_extent(n_images, page.imagelength, page.imagewidth, page.samplesperpixel)
        orientation, no_data = page.tags.valueof("Orientation", 1), page.tags.valueof("GDAL_NODATA")
        is_plain_jpeg = page.compression == COMPRESSION.JPEG and page.planarconfig == tifffile.PLANARCONFIG.CONTIG
        if page.photometric == PHOTOMETRIC.YCBCR and not is_plain_jpeg:  # tifffile converts only that.
            file.seek(0)
            rgb = imagecodecs.tiff_decode(file.read(), page.index, asrgb=True)[..., :3]
            stored = Stored(_upright(rgb, (orientation - 1) % 4 + 1), is_rgb=True)  # libtiff flips, but never turns.
        else:
            stored = _interpret(page)
        is_array_of_booleans = page.is_shaped and stored.white_is_zero == 1  # As tifffile writes one.
        return stored.upright(orientation)._replace(
            is_measured=page.is_imagej or page.is_ome or is_array_of_booleans,
            no_data=None if no_data is None else float(no_data.replace(",", ".")),
            is_lossy="JPEG" in page.compression.name or "WEBP" in page.compression.name,
        )


def _interpret(page: Any) -> Stored:
    planes = page.asarray(squeeze=False)  # (separate samples, depth, rows, columns, interleaved samples)
    samples = np.moveaxis(planes[:, 0], 0, -1).reshape(page.imagelength, page.imagewidth, page.samplesperpixel)
    first_extra = page.samplesperpixel - len(page.extrasamples)
    alphas = [i for i, kind in enumerate(page.extrasamples, first_extra) if kind != EXTRASAMPLE.UNSPECIFIED][:1]
    stored = Stored(np.delete(samples, alphas, axis=-1), alpha=samples[..., alphas[0]]) if alphas else Stored(samples)

    match page.photometric:
        case PHOTOMETRIC.MINISBLACK:
            return stored
        case PHOTOMETRIC.MINISWHITE:
            return stored._replace(white_is_zero=page.bitspersample)
        case PHOTOMETRIC.RGB | PHOTOMETRIC.YCBCR:
            return stored._replace(is_rgb=True)
        case PHOTOMETRIC.PALETTE:
            colours = np.asarray(page.colormap).T
            is_8bit = np.all((colours % 257 == 0) | (colours % 256 == 0))  # TIFF stretches every palette to 16 bits.
            return stored._replace(palette=(colours >> 8).astype(np.uint8) if is_8bit else colours)
        case PHOTOMETRIC.SEPARATED | PHOTOMETRIC.CIELAB if samples.dtype.kind == "u":
            to_rgb = _from_cmyk if page.photometric == PHOTOMETRIC.SEPARATED else _from_lab
            white = np.iinfo(samples.dtype).max
            rgb = np.rint(white * to_rgb(stored.samples / np.float32(white))).astype(samples.dtype)
            return stored._replace(samples=rgb, is_rgb=True)
    name = getattr(page.photometric, "name", page.photometric)
    raise RefusalError(f"its colour space is {name}. Save it as grey or RGB.")


def _from_cmyk(inks: Array) -> Array:
    return (1 - inks[..., :3]) * (1 - inks[..., [3]])


def _from_lab(lab: Array) -> Array:
    from skimage.color import lab2xyz, xyz2rgb

    opponents = lab[..., 1:3] - (lab[..., 1:3] > 0.5)  # They are signed.
    return xyz2rgb(lab2xyz(np.dstack([100 * lab[..., 0], 255 * opponents])))
