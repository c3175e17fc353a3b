"""Medical scans, which SimpleITK reads: NIfTI, NRRD, MetaImage and folders of DICOM files."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._shared.extras import needs_extra
from .._shared.types import Array, PathLike

SCAN_SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd")
_POSITION_TAG = "0020|0032"
_TOLERANCE = 0.05  # In voxels.


def is_scan(source: Any) -> bool:
    is_path = isinstance(source, str) or hasattr(source, "__fspath__")
    return is_path and (Path(source).name.lower().endswith(SCAN_SUFFIXES) or Path(source).is_dir())


class Geometry(NamedTuple):
    """Where a scan's voxels lie in the patient, with its axes in the order z, y, x."""

    shape: tuple[int, ...]
    spacing: tuple[float, ...] | None
    corners: Array  # Of its first voxel, and of the last along each axis.

    @classmethod
    def of(cls, image: Any) -> "Geometry":
        """`image` may be a reader that has read only a header."""
        size, origin = np.array(image.GetSize()), np.array(image.GetOrigin())
        edges = np.reshape(image.GetDirection(), (len(size), -1)).T * ((size - 1) * image.GetSpacing())[:, None]
        spacing = image.GetSpacing()[2::-1] if len(size) > 2 else None
        return cls(tuple(size[::-1].tolist()), spacing, np.vstack([origin, origin + edges]))


def _open(path: PathLike, *, only_header: bool) -> Any:
    with needs_extra("medical", "SimpleITK", f"Reading {Path(path)}"):
        import SimpleITK

    itk: Any = SimpleITK
    if not Path(path).is_dir():
        Path(path).open("rb").close()  # A missing file gets the usual error.
        reader = itk.ImageFileReader()
        reader.SetFileName(str(Path(path)))
    else:
        reader = itk.ImageSeriesReader()
        if len(series := reader.GetGDCMSeriesIDs(str(Path(path)))) != 1:
            raise ValueError(f"{Path(path)}: it holds {len(series)} DICOM series. Give a folder with just one.")
        reader.SetFileNames(reader.GetGDCMSeriesFileNames(str(Path(path)), series[0]))
        reader.MetaDataDictionaryArrayUpdateOn()
    try:
        if only_header and not Path(path).is_dir():
            reader.ReadImageInformation()
            return reader
        image = reader.Execute()
    except RuntimeError as error:
        raise ValueError(f"{Path(path)}: it is damaged, or no scan ({str(error).strip().splitlines()[-1]}).") from error
    if Path(path).is_dir() and (n_slices := len(reader.GetFileNames())) > 2 and reader.HasMetaDataKey(0, _POSITION_TAG):
        places = np.array([reader.GetMetaData(i, _POSITION_TAG).split("\\") for i in range(n_slices)], float)
        if np.ptp(steps := np.linalg.norm(np.diff(places, axis=0), axis=1)) > _TOLERANCE * np.median(steps):
            raise ValueError(f"{Path(path)}: its slices are unevenly spaced. Some may be missing.")
    return image


def read_geometry(path: PathLike) -> Geometry:
    return Geometry.of(_open(path, only_header=True))


def read_scan(path: PathLike) -> tuple[Array, tuple[float, ...] | None]:
    """The values with the axes (z, y, x, channel), and the spacing. Points in time are channels."""
    image = _open(path, only_header=False)
    import SimpleITK

    values, n_axes = SimpleITK.GetArrayFromImage(image), image.GetDimension()
    values = values.reshape(*image.GetSize()[::-1], -1)
    values = values[None] if n_axes == 2 else np.moveaxis(values, range(n_axes - 3), range(3 - n_axes, 0))
    return values.reshape(*values.shape[:3], -1), Geometry.of(image).spacing


def check_same_grid(scan: Any, labels: Any) -> None:
    """If both are files that say where they lie. Equal shapes alone could hide a flipped or shifted label image."""
    if not (is_scan(scan) and is_scan(labels)):
        return
    first, second = read_geometry(scan), read_geometry(labels)
    if first.shape[-3:] != second.shape[-3:]:
        cause = f"its shape is {second.shape}, and the scan's {first.shape}"
    elif np.abs(first.corners[:4, :3] - second.corners[:4, :3]).max() > _TOLERANCE * min(first.spacing or [1]):
        cause = "its origin, spacing or direction differs"
    else:
        return
    raise ValueError(f"{Path(labels)} is on another grid than {Path(scan)}: {cause}. Resample it to the scan's grid.")
