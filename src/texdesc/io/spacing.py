"""The size of a stack's voxels, as its OME or ImageJ metadata state it."""

import re
import unicodedata
import warnings
from typing import Any
from xml.etree import ElementTree

from .tiff import Scene

_PREFIXES = {"f": 1e-9, "p": 1e-6, "n": 1e-3, "u": 1, "μ": 1, "m": 1e3, "c": 1e4, "d": 1e5, "": 1e6, "k": 1e9}
_PREFIXES |= {"femto": 1e-9, "pico": 1e-6, "nano": 1e-3, "micro": 1, "milli": 1e3, "centi": 1e4, "deci": 1e5}
_MICROMETRES = {prefix + metre: size for prefix, size in _PREFIXES.items() for metre in ("m", "meter", "metre")}
_MICROMETRES |= {"micron": 1, "å": 1e-4, "a": 1e-4, "angstrom": 1e-4, "ångström": 1e-4}
_MICROMETRES |= {"in": 25400, "inch": 25400, "inche": 25400, "thou": 25.4, "ft": 304800}
_THICKEST_DEFAULT = 20  # In pixels.


def spacing_of(scene: Scene) -> tuple[float, ...] | None:
    """Along z, y and x, in micrometres or else in the file's own unit. It is None unless all three are known."""
    if [scene.axes[i] for i in scene.depth_axes] != ["Z"]:
        return None
    kind = scene.parts[0].kind
    return _ome_spacing(scene) if kind == "ome" else _imagej_spacing(scene) if kind == "imagej" else None


def _ome_spacing(scene: Scene) -> tuple[float, ...] | None:
    series, images = scene.parts[0], ElementTree.fromstring(scene.tiff.ome_metadata).findall("{*}Image")
    if len(images) == len(scene.tiff.series):
        images = [image for image, each in zip(images, scene.tiff.series, strict=True) if each is series]
    else:  # Those whose files are missing have no series.
        images = [image for image in images if image.get("Name") == series.name]
    if len(images) != 1 or (pixels := images[0].find("{*}Pixels")) is None:
        return None
    sizes = [pixels.get(f"PhysicalSize{axis}") for axis in "ZYX"]
    return _in_one_unit(sizes, [pixels.get(f"PhysicalSize{axis}Unit", "µm") for axis in "ZYX"])


def _imagej_spacing(scene: Scene) -> tuple[float, ...] | None:
    metadata = scene.tiff.imagej_metadata
    if "unit" not in metadata and "spacing" not in metadata:
        return None
    unit, depth = metadata.get("unit"), metadata.get("spacing", 1)
    resolutions = (scene.page.tags.valueof(f"{axis}Resolution", (1, 1)) for axis in "YX")
    sides = [length / (n_pixels or 1) for n_pixels, length in resolutions]
    spacing = _in_one_unit([depth, *sides], [metadata.get("zunit", unit), metadata.get("yunit", unit), unit])
    # ImageJ leaves the depth at 1 if nobody sets it, so that counts only where it is a likely step between slices.
    is_unset = spacing is not None and depth == 1 and not 1 <= spacing[0] / min(spacing[1:]) <= _THICKEST_DEFAULT
    return None if is_unset else spacing


def _in_one_unit(sizes: list[Any], units: list[Any]) -> tuple[float, ...] | None:
    if not all(size and float(size) for size in sizes):
        return None
    names = list(map(_plain_name, units))
    if len(set(names)) > 1 and not set(names) <= _MICROMETRES.keys():
        warnings.warn(f"A spacing is left out, since its units cannot be compared: {units}.", stacklevel=2)
        return None
    return tuple(abs(float(size)) * _MICROMETRES.get(name, 1) for size, name in zip(sizes, names, strict=True))


def _plain_name(unit: Any) -> str:
    unescaped = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda match: chr(int(match[1], 16)), str(unit))  # As ImageJ writes µ.
    return unicodedata.normalize("NFKC", unescaped).lower().strip().removesuffix("s")
