"""From a file to the values that it stores. Pillow, tifffile and imagecodecs do the work."""

import contextlib
import os
import threading
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from PIL import Image, PngImagePlugin
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from .._shared.types import Array, PathLike
from .._shared.validation import MAX_VOXELS
from .scans import is_scan, read_scan
from .stored import RefusalError, Stored, check_extent, explaining, upright
from .tiff import Scene, is_tiff, open_scene

_PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "PPM", "SUN", "GIF", "WEBP", "JPEG2000", "AVIF")
_DEEP_DECODERS = {"PNG": "png_decode", "JPEG2000": "jpeg2k_decode", "AVIF": "avif_decode"}
_LOSSY_FORMATS = ("JPEG", "MPO", "WEBP", "JPEG2000", "AVIF")
_ORIENTATION_TAG = 274
_PILLOW_SETTINGS = threading.Lock()


def decode(path: PathLike, series: int | None = None) -> Stored:
    """The one image in a file."""
    if is_tiff(path):
        with explaining(path), open_scene(path, series) as scene:
            check_extent(*scene.sizes)
            return _decode_tiff(scene)
    with Path(path).open("rb") as file, explaining(path):
        if series:
            raise RefusalError(f"it has no series {series}, since only a TIFF file can have several.")
        return _decode_other(file)


def decode_any(source: Any) -> Stored:
    """The image or the stack in a file or a Pillow image."""
    if isinstance(source, Image.Image):
        return from_pillow(source)
    if is_scan(source):
        values, _ = read_scan(source)
        return Stored(values.reshape(-1, *values.shape[2:]), n_slices=len(values))
    if not is_tiff(source):
        return decode(source)
    with explaining(source), open_scene(source) as scene:
        check_voxels(scene)
        return _decode_tiff(scene.as_stack())


def name_of(source: Any) -> str:
    return "The Pillow image" if isinstance(source, Image.Image) else os.fspath(source)


def check_voxels(scene: Scene) -> None:
    if np.prod(scene.shape, dtype=float) > MAX_VOXELS:
        raise RefusalError(
            f"it has more values than the limit, {MAX_VOXELS:,}. Give texdesc.dask.describe_volume a tifffile.memmap."
        )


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
    stored = _with_alpha_apart(np.array(image.convert("L") if image.mode == "1" else image))
    if stored.alpha is not None or "transparency" not in image.info:
        return stored
    if stored.samples.dtype == np.uint8:  # One value or colour is transparent.
        return stored._replace(alpha=np.array(image.convert("RGBA"))[..., 3])
    return stored._replace(alpha=(stored.samples[..., 0] != image.info["transparency"]) * np.uint8(255))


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
        check_extent(1 if image.format == "MPO" else getattr(image, "n_frames", 1), image.height, image.width)
        encoding = image.tile[0].args if image.tile else None
        is_deep_png = image.format == "PNG" and encoding in ("RGB;16B", "RGBA;16B", "LA;16B")
        if is_deep_png or (image.format in ("JPEG2000", "AVIF") and image.mode not in ("P", "PA", "CMYK")):
            file.seek(0)  # Pillow would cut these to 8 bits.
            decoder = getattr(imagecodecs, _DEEP_DECODERS[image.format])
            stored = _with_alpha_apart(decoder(file.read()))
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


def _decode_tiff(scene: Scene) -> Stored:
    page, (n_slices, _, width, n_channels) = scene.page, scene.sizes
    orientation = page.tags.valueof("Orientation", 1) if n_slices == 1 else 1
    is_plain_jpeg = page.compression == COMPRESSION.JPEG and page.planarconfig == PLANARCONFIG.CONTIG
    if page.photometric == PHOTOMETRIC.YCBCR and not is_plain_jpeg and n_slices == 1:  # tifffile converts only that.
        rgb = imagecodecs.tiff_decode(Path(scene.tiff.filehandle.path).read_bytes(), page.index, asrgb=True)[..., :3]
        flips = orientation - 4 if orientation > 4 else orientation  # libtiff flips, but never turns.
        stored = Stored(upright(rgb, flips), is_rgb=True)
    else:
        samples = scene.read().reshape(-1, width, n_channels)
        is_as_tagged = n_channels == page.samplesperpixel and not scene.may_be_slices
        stored = _interpret(page, samples) if is_as_tagged else Stored(samples)
        stored = stored._replace(has_data=scene.has_data(samples if stored.alpha is None else stored.samples))
    is_array_of_booleans = page.is_shaped and stored.white_is_zero == 1  # As tifffile writes one.
    compression = getattr(page.compression, "name", "")  # Without its tag, it is a plain number.
    return stored.upright(orientation)._replace(
        is_measured=scene.tiff.is_imagej or scene.tiff.pages.first.is_ome or is_array_of_booleans,
        is_lossy="JPEG" in compression or "WEBP" in compression,
        n_slices=n_slices,
    )


def _interpret(page: Any, samples: Array) -> Stored:
    first_extra = page.samplesperpixel - len(page.extrasamples)
    alphas = [i for i, kind in enumerate(page.extrasamples, first_extra) if kind != EXTRASAMPLE.UNSPECIFIED][:1]
    stored = Stored(np.delete(samples, alphas, axis=-1), alpha=samples[..., alphas[0]]) if alphas else Stored(samples)

    if "PhotometricInterpretation" not in page.tags:  # tifffile would take white for zero, and libtiff does not.
        return stored._replace(is_rgb=first_extra == 3)
    match page.photometric:
        case PHOTOMETRIC.MINISBLACK:
            return stored
        case PHOTOMETRIC.MINISWHITE:
            return stored._replace(white_is_zero=page.bitspersample)
        case PHOTOMETRIC.RGB | PHOTOMETRIC.YCBCR:
            return stored._replace(is_rgb=True)
        case PHOTOMETRIC.PALETTE if page.colormap is None:
            return stored
        case PHOTOMETRIC.PALETTE:
            colors = np.asarray(page.colormap).T
            is_8bit = np.all((colors % 257 == 0) | (colors % 256 == 0))  # TIFF stretches every palette to 16 bits.
            return stored._replace(palette=(colors >> 8).astype(np.uint8) if is_8bit else colors)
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
