"""Time the default descriptor and deep RAMBP on grainy photographs, and the models on two cores.

TEXDESC_DATA=... python -m benchmarks.speed.grainy [--write]
"""

import functools
import sys
import warnings

import dask.array as da
import numpy as np

import texdesc

from ..data import mosaics, sets
from ..markdown import place, table
from . import recipes
from .timing import seconds

warnings.filterwarnings("ignore", "Applying `local_binary_pattern` to floating-point")

SHEETS = (4, 24, 57, 92)  # Of Brodatz's: cork, leather, paper and pigskin. No kernel was profiled on them.
describe = functools.partial(texdesc.describe, workers=1)
rambp = functools.partial(texdesc.rambp, workers=1)
with_noise = functools.partial(texdesc.noise.salt_and_pepper, rng=0)


def through_dask(image):
    return texdesc.dask.describe(da.from_array(image, 1024)).compute(scheduler="sync")


def beside_lbp(call, images):
    ours, peer = (seconds(lambda each=each: list(map(each, images))) for each in (call, recipes.lbp))
    return f"{peer / ours:.2f}×"


def on_two_cores(call):
    return f"{seconds(call, 1) / seconds(call, 2):.2f}×"


def rows():
    a, b, c, d = (mosaics.sheets("Brodatz")[number - 1][:512, :512] for number in SHEETS)
    large, usptex = np.block([[a, b], [c, d]]), sets.load("USPTex")
    small, huge = usptex.images[5::12], np.tile(large, (3, 3))
    fine = (large + np.random.default_rng(0).random(large.shape)) / 256
    for title, call, images in (
        ("`describe`, 1024²", describe, [large]),
        ("the same at 50% salt and pepper", describe, [with_noise(large, 0.5)]),
        ("at 90%", describe, [with_noise(large, 0.9)]),
        ("`describe`, one image of 128²", describe, small),
        ("through Dask, 3072² in nine chunks", through_dask, [huge]),
        ("the same at 50% salt and pepper", through_dask, [with_noise(huge, 0.5)]),
        ("`rambp`, 1024² of true 16-bit values", rambp, [(fine * 2**16).astype(np.uint16)]),
        ("`rambp`, 1024² of float64", rambp, [fine]),
    ):
        yield [title, "scikit-image's LBP", beside_lbp(call, images)]

    noisy, train = [with_noise(image, 0.3) for image in usptex.images[:192]], (usptex.images[:96], usptex.labels[:96])
    classifier, detector, good = texdesc.TextureClassifier(), texdesc.DefectDetector(), np.split(huge, 24)
    for title, call in (
        ("`describe_many`, noisy images of 128²", lambda workers: texdesc.describe_many(noisy, workers=workers)),
        ("`TextureClassifier.fit`", lambda workers: classifier.set_params(workers=workers).fit(*train)),
        ("`TextureClassifier.predict`", lambda workers: classifier.set_params(workers=workers).predict(small)),
        ("`DefectDetector.fit`", lambda workers: detector.set_params(workers=workers).fit(good)),
        ("`DefectDetector.score_images`", lambda workers: detector.set_params(workers=workers).score_images(good)),
    ):
        yield [f"{title}, on two cores", "itself on one", on_two_cores(call)]


if __name__ == "__main__":
    text = table(["job", "beside", "our speed"], list(rows()), 2)
    print(text)
    if "--write" in sys.argv:
        place("speed grainy", text)
