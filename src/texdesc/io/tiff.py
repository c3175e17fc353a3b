"""Finding the image or the stack in a TIFF file, and reading its values. tifffile tells the series and their axes."""

import contextlib
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import imagecodecs
import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG

from .._shared.types import Array, PathLike
from .stored import RefusalError

_CHANNEL_AXES = "CS"
_KINDS_WITHOUT_SCENES = ("generic", "uniform", "shaped")  # Their series are only runs of like pages.
_NAME_OF_PREVIEW = re.compile(r"(thumbnail|label|macro|map)( image)?", re.IGNORECASE)
_PREVIEW_SCALE = 0.51  # Half, and rounding.
_NO_DATA_TOLERANCE = 2 * np.finfo(np.float32).eps  # That of GDAL's ARE_REAL_EQUAL.


def is_tiff(path: PathLike) -> bool:
    with Path(path).open("rb") as file:
        return bool(imagecodecs.tiff_check(file.read(16)))


class Scene(NamedTuple):
    """One image or stack of an open file."""

    tiff: Any
    parts: list[Any]  # Its series: one, or else one for each page that was appended by itself.
    axes: str
    shape: tuple[int, ...]

    @property
    def page(self) -> Any:
        """The page whose tags hold for all."""
        return self.parts[0].keyframe

    @property
    def depth_axes(self) -> list[int]:
        return [i for i, axis in enumerate(self.axes) if axis not in f"{_CHANNEL_AXES}YX" and self.shape[i] > 1]

    @property
    def sizes(self) -> tuple[int, int, int, int]:
        """Its slices, rows, columns and channels."""
        height, width = (self.shape[self.axes.index(axis)] for axis in "YX")
        n_slices = math.prod(self.shape[i] for i in self.depth_axes)
        return n_slices, height, width, math.prod(self.shape) // (n_slices * height * width)

    @property
    def may_be_slices(self) -> bool:
        """Whether its channels may be the slices of a thin stack, which tifffile has saved as RGB by default."""
        page, series = self.page, self.parts[0]
        is_unnamed = series.kind == "shaped" and '"axes"' not in page.description and not self.depth_axes
        return bool(is_unnamed and page.photometric == PHOTOMETRIC.RGB and page.planarconfig == PLANARCONFIG.SEPARATE)

    def as_stack(self) -> "Scene":
        """For a caller who expects a stack."""
        return self._replace(axes=self.axes.replace("S", "Q")) if self.may_be_slices else self

    def read(self) -> Array:
        """The values, with the axes of `sizes`."""
        if len(self.depth_axes) > 1:
            named = ", ".join(f"{axis} {size}" for axis, size in zip(self.axes, self.shape, strict=True))
            raise RefusalError(f"it holds several volumes, with the axes {named}. Read it with tifffile, and take one.")
        parts = [_read_series(series) for series in self.parts]
        values = (parts[0] if len(parts) == 1 else np.stack(parts)).reshape(self.shape)
        first = [*self.depth_axes, *map(self.axes.index, "YX")]
        return np.moveaxis(values, first, range(len(first))).reshape(self.sizes)

    def has_data(self, samples: Array) -> Array | None:
        """The pixels that neither GDAL's no-data value nor a mask page rules out, or None if those are all."""
        is_valid: Any = np.True_
        if (value := no_data_value(self.page)) is not None:
            is_missing = _is_no_data(samples, value)
            # In unsigned bands the no-data value is a true level too, such as the 0 of a pure colour.
            is_valid = ~(is_missing.all(axis=-1) if samples.dtype.kind == "u" else is_missing.any(axis=-1))
        for series in self.tiff.series:
            if series.keyframe.is_mask and series.size == samples[..., 0].size:
                is_valid = is_valid & (series.asarray().reshape(samples.shape[:-1]) != 0)
        return None if is_valid.all() else is_valid


@contextlib.contextmanager
def open_scene(path: PathLike, series: int | None = None, *, whole_set: bool = False) -> Iterator[Scene]:
    """The chosen scene of a file, or its only one. With `whole_set`, it may go on in other files of an OME set."""
    # Micro-Manager's own index would join the files of all positions, and it writes OME and ImageJ metadata too.
    with tifffile.TiffFile(path, is_ome=False, is_mmstack=False) as alone:
        if not len(alone.pages):
            raise RefusalError("the image is damaged: it has no pages.")
        if alone.pages.first.is_ome and (whole_set or alone.pages.is_multipage):
            with tifffile.TiffFile(path, omexml=_ome_metadata(alone), is_mmstack=False) as tiff:
                scene = _choose_scene(tiff, series)
                if whole_set or all(_lies_in(tiff, page) for page in scene.parts[0].pages):
                    yield _checked(scene)
                    return
        yield _checked(_choose_scene(alone, series))


def _ome_metadata(tiff: Any) -> str | None:
    """Those in a companion file, if this one only points to that and it is there."""
    description = tiff.pages.first.description
    pointer = ElementTree.fromstring(description).find("{*}BinaryOnly") if "BinaryOnly" in description else None
    companion = Path(tiff.filehandle.dirname, "" if pointer is None else Path(pointer.get("MetadataFile", "")).name)
    if not companion.is_file():
        return None
    if is_tiff(companion):
        return str(tifffile.tiffcomment(companion))
    return ElementTree.tostring(ElementTree.parse(companion).getroot(), "unicode")


def _lies_in(tiff: Any, page: Any) -> bool:
    return page is not None and bool(page.parent.filename == tiff.filename)


def _choose_scene(tiff: Any, chosen: int | None) -> Scene:
    own = [each for each in tiff.series if each.kind != "ome" or any(_lies_in(tiff, page) for page in each.pages)]
    if not own:
        raise RefusalError("its OME metadata describe other files, and not this one. Was it renamed?")
    largest = max(own, key=lambda each: each.keyframe.imagelength * each.keyframe.imagewidth).keyframe
    scenes = [each for each in own if not _is_preview(each, largest)] or own
    first = scenes[0]
    are_appended = first.kind == "shaped" and all(
        (each.shape, each.dtype, each.size) == (first.shape, first.dtype, each.keyframe.size) for each in scenes
    )
    if chosen is None and len(scenes) > 1 and are_appended:
        return Scene(tiff, scenes, f"I{first.axes}", (len(scenes), *first.shape))
    if (chosen is None and len(scenes) > 1) or (chosen or 0) >= len(scenes):
        listed = ", ".join(f"{i}: {each.name or 'unnamed'} {each.shape}" for i, each in enumerate(scenes[:5]))
        raise RefusalError(
            f"it holds {len(scenes)} separate series ({listed}). Choose one with series= in read_image or read_volume."
        )
    series = scenes[chosen or 0]
    return Scene(tiff, [series], series.axes, series.shape)


def _is_preview(series: Any, main: Any) -> bool:
    page = series.keyframe
    if page is main:
        return False
    if page.is_reduced or page.is_mask or _NAME_OF_PREVIEW.fullmatch(series.name or ""):
        return True
    return series.kind in _KINDS_WITHOUT_SCENES and series.size == page.size and _is_shrunken(page, main)


def _is_shrunken(page: Any, main: Any) -> bool:
    scale = page.imagewidth / main.imagewidth
    return bool(scale <= _PREVIEW_SCALE and abs(page.imagelength - scale * main.imagelength) <= 1)


def _checked(scene: Scene) -> Scene:
    """The scene, unless the file has fewer or more pages than its metadata say."""
    tiff, series, page = scene.tiff, scene.parts[0], scene.page
    if max(np.add(page.dataoffsets, page.databytecounts)) > page.parent.filehandle.size:
        raise RefusalError("the image is damaged: the file is cut short.")
    has_lost_slices = tiff.is_imagej and series.kind in ("generic", "uniform")  # tifffile gave up on its metadata.
    if has_lost_slices or (series.kind == "ome" and any(each is None for each in series.pages)):
        raise RefusalError("the image is damaged: some of its slices are missing.")
    n_described = sum(level.size // level.keyframe.size for each in tiff.series for level in each.levels)
    for index in range(n_described, len(tiff.pages)):
        other = tiff.pages.get(index).aspage()
        if not (other.is_reduced or other.is_mask or _is_shrunken(other, page)):
            raise RefusalError(f"it has {len(tiff.pages)} pages, but its metadata describe only {n_described}.")
    if not {"Y", "X"} <= set(scene.axes):
        raise RefusalError(f"its axes are {scene.axes}, and so it is no image.")
    return scene


def no_data_value(page: Any) -> Any:
    """The value in GDAL's tag, in the page's dtype, or None if it has none that the dtype can hold."""
    try:
        value = float(page.tags.valueof("GDAL_NODATA", "").replace(",", "."))
    except ValueError:
        return None
    if page.dtype.kind == "f":
        greatest = float(np.finfo(page.dtype).max)
        return page.dtype.type(np.clip(value, -greatest, greatest) if math.isfinite(value) else value)
    is_held = page.dtype.kind != "b" and np.iinfo(page.dtype).min <= value <= np.iinfo(page.dtype).max
    return page.dtype.type(value) if is_held else None


def _is_no_data(samples: Array, value: Any) -> Array:
    if samples.dtype.kind != "f":
        return np.asarray(samples == value)
    with np.errstate(over="ignore", invalid="ignore"):  # As in GDAL, the sum overflows beside the greatest float.
        is_near = np.abs(samples - value) < _NO_DATA_TOLERANCE * np.abs(samples + value)
    return np.asarray(np.isnan(samples) | (samples == value) | is_near)


def _read_series(series: Any) -> Array:
    page = series.keyframe
    page.nodata = no_data_value(page) or 0  # For missing tiles. tifffile takes only some spellings of it.
    if page.compression == COMPRESSION.LERC:
        whole = slice(0, page.imagelength), slice(0, page.imagewidth)
        return np.array([read_part(each.aspage(), *whole) for each in series.pages])
    return np.asarray(series.asarray())


def read_part(page: Any, rows: slice, columns: slice) -> Array:
    """Only the strips or tiles that a rectangle needs. The axes are separate samples, rows, columns and the others."""
    n_planes, _, _, _, n_interleaved = page.shaped
    shape = (n_planes, rows.stop - rows.start, columns.stop - columns.start, n_interleaved)
    out = np.full(shape, no_data_value(page) or 0, page.dtype)  # A sparse file leaves empty tiles out.
    height, width = (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, page.imagewidth)
    segments = np.arange(len(page.dataoffsets)).reshape(n_planes, -1, math.ceil(page.imagewidth / width))
    needed = segments[:, rows.start // height : math.ceil(rows.stop / height)]
    needed = needed[..., columns.start // width : math.ceil(columns.stop / width)]
    for index in needed.ravel().tolist():
        page.parent.filehandle.seek(page.dataoffsets[index])
        if not (data := page.parent.filehandle.read(page.databytecounts[index])):
            continue
        (segment,), (plane, _, top, left, _), _ = page.decode(data, index, jpegtables=page.jpegtables)
        if page.compression == COMPRESSION.LERC and page.dtype.kind == "f":
            is_valid = imagecodecs.lerc_decode(data, masks=True)[1]  # LERC keeps NaN as a mask.
            if is_valid is not None:
                segment = np.where(is_valid.reshape(*segment.shape[:2], -1), segment, np.nan)
        own = segment[max(rows.start - top, 0) : rows.stop - top, max(columns.start - left, 0) : columns.stop - left]
        corner = out[plane, max(top - rows.start, 0) :, max(left - columns.start, 0) :]
        corner[: own.shape[0], : own.shape[1]] = own
    return out
