"""A label file means the same whichever tool saved it."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from texdesc.io import read_labels
from texdesc.io.folders import require_masks, without_masks
from texdesc.io.overlays import write_labels

STROKES = np.zeros((20, 20), np.uint8)
STROKES[3], STROKES[15] = 1, 2


def paletted(indices, colors):
    (picture := Image.fromarray(np.uint8(indices))).putpalette(np.ravel(colors).tolist())
    return picture


def painted(*colors):
    return Image.fromarray(np.uint8(colors)[STROKES])


RED, BLUE, BLACK, WHITE, TEAL = (255, 0, 0), (0, 0, 255), (0, 0, 0), (255, 255, 255), (0, 128, 127)
#: Each picture, the options to save it with, and the labels of its two strokes.
FILES = {
    "on black": (painted(BLACK, RED, BLUE), {}, [3, 1]),
    "any colour": (painted(BLACK, TEAL, WHITE), {}, [2**24 + 0x00807F, 255]),
    "black and white on a layer": (painted((9, 9, 9, 0), (*BLACK, 255), (*WHITE, 255)), {}, [7, 255]),
    "grey with alpha": (painted((0, 0), (0, 255), (255, 255)), {}, [7, 255]),
    "a colour key": (painted(WHITE, BLACK, RED), {"transparency": WHITE}, [7, 3]),
    "a grey key": (painted(200, 9, 10), {"transparency": 200}, [9, 10]),
    "indices": (paletted(STROKES, [TEAL, RED, BLUE]), {}, [1, 2]),
    "indices on a layer": (paletted(STROKES, [TEAL, RED, BLACK]), {"transparency": 0}, [1, 2]),
    "the transparent entry last": (paletted((STROKES + 2) % 3, [RED, BLUE, BLACK]), {"transparency": 2}, [3, 1]),
    "the black entry last": (paletted((STROKES + 2) % 3, [RED, BLUE, BLACK]), {}, [3, 1]),
}


@pytest.mark.parametrize("name", FILES)
def test_strokes(tmp_path, name):
    picture, options, labels = FILES[name]
    picture.save(path := tmp_path / "a.png", **options)
    assert_array_equal(read_labels(path), expected := np.array([0, *labels])[STROKES])
    write_labels(path, expected)
    assert_array_equal(read_labels(path), expected)


def test_a_few_transparent_pixels_do_not_make_a_black_background_a_label(tmp_path):
    (picture := painted((*BLACK, 255), (*RED, 255), (*BLUE, 255))).putpixel((0, 0), (0, 0, 0, 0))
    picture.save(tmp_path / "a.png")
    assert_array_equal(read_labels(tmp_path / "a.png"), np.array([0, 3, 1])[STROKES])


def test_stacks(tmp_path):
    stack = np.array([STROKES, STROKES.T] * 3)
    tifffile.imwrite(path := tmp_path / "a.tif", np.uint8([BLACK, BLUE, RED])[stack])
    assert_array_equal(read_labels(path), np.array([0, 1, 3])[stack])
    tifffile.imwrite(path, stack, extratags=[(42113, "s", 0, "2", True)])
    assert_array_equal(read_labels(path), stack % 2)
    tifffile.imwrite(path, stack, compression="jpeg")
    with pytest.raises(ValueError, match=r"a\.tif: .*lossy"):
        read_labels(path)


@pytest.mark.parametrize("name", ["a_mask.png", "a_masks.tif", "a_cp_masks.png", "a_labels.ome.tif", "a-Label.tif"])
@pytest.mark.parametrize("folder", ["labels", "."])
def test_the_usual_endings_in_a_folder_of_their_own_or_beside_the_images(tmp_path, name, folder):
    (tmp_path / folder).mkdir(exist_ok=True)
    image, labels = tmp_path / "a.ome.tif", tmp_path / folder / name
    image.touch()
    labels.touch()
    assert without_masks([image, labels], tmp_path / folder) == [image]
    assert require_masks([image], tmp_path / folder) == [labels]
