"""A mask means its stored values, however it was saved."""

import imageio.v3 as imageio
import numpy as np
import pytest
import samples
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from texdesc.io import read_mask

DISC = np.hypot(*np.ogrid[-64:64, -64:64]) < 30
WHITE_DISC = DISC * np.uint8(255)
INVERTED = np.arange(256, dtype=np.uint8)[::-1].repeat(3)


def with_palette(indices, colors, **info):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(list(colors))
    image.info.update(info)
    return image


def in_alpha(color):
    return Image.fromarray(np.dstack([np.broadcast_to(color, (128, 128, 3)).astype(np.uint8), WHITE_DISC]))


WRITERS = {
    "tifffile.tif": lambda path: tifffile.imwrite(path, DISC),
    "imageio.tif": lambda path: imageio.imwrite(path, DISC),
    "pillow.tif": Image.fromarray(DISC).save,
    "pillow.png": Image.fromarray(DISC).save,
    "pillow.gif": Image.fromarray(WHITE_DISC).save,
    "labels.png": Image.fromarray((DISC * (1 + np.arange(128) % 3)).astype(np.uint16)).save,
    "dark blue.png": Image.fromarray(DISC[..., None] * np.uint8([0, 0, 1])).save,
    "nan.tif": lambda path: tifffile.imwrite(path, np.where(DISC, 1, np.nan)),
    "white is zero.tif": lambda path: tifffile.imwrite(path, WHITE_DISC, photometric="miniswhite"),
    "imagej.tif": lambda path: tifffile.imwrite(
        path, WHITE_DISC, imagej=True, colormap=INVERTED.reshape(-1, 3).T * np.uint16(256)
    ),
    "imagej.png": with_palette(WHITE_DISC, INVERTED).save,
    "coloured background.png": with_palette(DISC, [68, 1, 84, 253, 231, 37]).save,
    "black at index 3.png": with_palette(3 - DISC, [9] * 9 + [0] * 3).save,
    "transparent index.png": with_palette(~DISC, [255, 0, 0, 9, 9, 9], transparency=1).save,
    "white in alpha.png": in_alpha(255).save,
    "black in alpha.png": in_alpha(0).save,
    "alpha.tif": in_alpha([200, 0, 0]).save,
    "opaque.png": Image.fromarray(WHITE_DISC).convert("RGBA").save,
    "lossy.jpg": Image.fromarray(WHITE_DISC).save,
    "lossy grey.jpg": Image.fromarray(WHITE_DISC // 2).save,
    "lossy.webp": Image.fromarray(WHITE_DISC).save,
    "lossless.webp": lambda path: Image.fromarray(DISC.astype(np.uint8)).save(path, lossless=True),
    "lossy.tif": lambda path: tifffile.imwrite(path, WHITE_DISC, compression="jpeg"),
}
AMBIGUOUS = {
    "white first.png": with_palette(~DISC, [255] * 3 + [0] * 3).save,
    "rendered.png": Image.fromarray(np.where(DISC[..., None], [253, 231, 37], [68, 1, 84]).astype(np.uint8)).save,
    "two regions.png": in_alpha(np.tri(128)[..., None] * 255).save,
    "faint.jpg": Image.fromarray(DISC * np.uint8(5)).save,
    "labels.jpg": Image.fromarray(WHITE_DISC // (1 + np.tri(128, dtype=np.uint8))).save,
    "photograph.jpg": Image.fromarray(samples.GRAVEL).save,
}


@pytest.mark.parametrize("name", WRITERS)
def test_the_region_is_found(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_array_equal(read_mask(tmp_path / name), DISC, strict=True)


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_an_ambiguous_file_is_refused_by_name(tmp_path, name):
    AMBIGUOUS[name](tmp_path / name)
    with pytest.raises(ValueError, match=f"{name}: it is ambiguous as a mask"):
        read_mask(tmp_path / name)


@pytest.mark.parametrize("pixels", [~WHITE_DISC, np.dstack([~WHITE_DISC] * 3), ~DISC * np.uint16(999)])
def test_a_color_key_is_transparency(tmp_path, pixels):
    Image.fromarray(pixels).save(
        tmp_path / "a.png", transparency=(255, 255, 255) if pixels.ndim == 3 else int(pixels[0, 0])
    )
    assert_array_equal(read_mask(tmp_path / "a.png"), DISC)


def test_a_lossy_stack_is_thresholded(tmp_path):
    stack = np.array([DISC, ~DISC, DISC * False, DISC, DISC])
    tifffile.imwrite(tmp_path / "a.tif", stack * np.uint8(255), compression="jpeg")
    assert_array_equal(read_mask(tmp_path / "a.tif"), stack)
