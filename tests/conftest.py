import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

import samples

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
