import os
from pathlib import Path

import matplotlib
import numpy as np
import pytest
import samples
from hypothesis import settings
from PIL import Image
from skimage import data

from texdesc import datasets

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    if not os.environ.get("TEXDESC_DATA"):
        pytest.skip("needs the research data sets: set TEXDESC_DATA to their folder (see docs/results.md)")
    return Path(os.environ["TEXDESC_DATA"])


@pytest.fixture(params=samples.KINDS)
def kind(request):
    return request.param


@pytest.fixture
def awkward_images(kind):
    return [samples.make(kind, shape, seed) for seed, shape in enumerate(samples.SHAPES)]


@pytest.fixture
def class_folder(tmp_path):
    """Three classes, each with three tiles from each of two photographs."""
    for label, load in (("brick", data.brick), ("=grass", data.grass), ("砂利 $x^$", data.gravel)):
        (folder := tmp_path / "textures" / label).mkdir(parents=True)
        for photo, tile in np.ndindex(2, 3):
            pixels = load()[256 * photo :, 128 * tile :][:100, : 96 + tile]
            Image.fromarray(pixels).save(folder / f"photo{photo}_tile{tile}.{['png', 'TIF', 'bmp'][tile]}")
        (folder / "Thumbs.db").write_bytes(b"stray")
    return tmp_path / "textures"


@pytest.fixture(scope="session")
def tc10(data_folder):
    return datasets.load_outex(data_folder / "Outex_TC_00010")
