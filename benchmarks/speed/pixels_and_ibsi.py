"""Time the pixel classifier beside scikit-image's recipe, and the IBSI's families beside GLCM, on one core.

TEXDESC_DATA=... python -m benchmarks.speed.pixels_and_ibsi
"""

import functools

from threadpoolctl import threadpool_limits

import texdesc
from tests.synthetic.regions import strokes

from ..data.photographs import objects, smoothed_noise
from ..data.sets import micrographs
from ..markdown import table
from .forest import Forest
from .timing import seconds


def row(job, peer_name, ours, peer):
    duration = seconds(ours)
    return [job, peer_name, f"{1000 * duration:.0f}", f"{seconds(peer) / duration:.2g}×"]


def rows():
    (images, labels), (queries, _) = micrographs("steel", "train"), micrographs("steel", "test")
    marks, models = list(map(strokes, labels)), (texdesc.PixelClassifier(workers=1), Forest())
    for job, call in (
        ("`PixelClassifier.fit`, strokes on one image of 484×645", lambda model: model.fit(images[:1], marks[:1])),
        ("`PixelClassifier.fit`, strokes on 20 such", lambda model: model.fit(images, marks)),
        ("`PixelClassifier.predict`, one such", lambda model: model.predict(queries[0])),
    ):
        yield row(job, "scikit-image's features and a forest", *(functools.partial(call, model) for model in models))

    ((volume,),), ((image,), (labels,)) = smoothed_noise(128), objects(100)
    for job, call in (
        ('`describe_volume`, `"ibsi"`, 128³', lambda name: texdesc.describe_volume(volume, name, workers=1)),
        (
            '`regions_table`, `"ibsi"`, 10,000 objects',
            lambda name: texdesc.regions_table(image, labels, name, workers=1),
        ),
    ):
        yield row(job, "our GLCM alone", *(functools.partial(call, name) for name in ("ibsi", "glcm")))


if __name__ == "__main__":
    with threadpool_limits(1):
        print(table(["job", "beside", "our time, ms", "our speed"], list(rows()), 2))
