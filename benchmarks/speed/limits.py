"""Each limit of docs/limits.md, in a process of its own under a cap on memory: the work at it, and the refusal past it.

python -m benchmarks.speed.limits [WORD...]

With words, only the limits whose names hold one are tried. It needs Linux, and takes about seven minutes.
"""

import functools
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile
from PIL import Image

import texdesc
from texdesc import describe, descriptors, noise

from ..data.photographs import mirrored_out, smoothed_noise, tiles
from ..markdown import table
from .suite.inputs import make_image

CAP = 8 * 2**30  # Of address space, which is more than the memory in use.


class Limit(NamedTuple):
    at: Any
    past: Any
    prepare: Callable  # From either of those to a call.


def grass(side=512):
    return mirrored_out(make_image(512), side)


def parameter(descriptor, name, at, past, **others):
    def prepare(value):
        def call():
            chosen = descriptors.as_descriptor(descriptor, **{name: value}, **others)
            return describe(image, chosen.fit(tiles(6)[0], range(6)))

        image = grass(1024)
        return call

    return Limit(at, past, prepare)


def on_image(call, at, past, side=1024):
    return Limit(at, past, lambda value: functools.partial(call, grass(side), value))


def by_side(call, at, past):
    return Limit(at, past, lambda side: functools.partial(call, grass(side)))


def image_file(side):
    Image.fromarray(grass(side)).save("large.png", compress_level=1)
    return lambda: texdesc.describe_many(["large.png"])


def stack_file(depth):
    tifffile.imwrite("stack.tif", iter([grass(1024)] * depth), shape=(depth, 1024, 1024), dtype="u1", bigtiff=True)
    return lambda: texdesc.describe_volume(texdesc.read_volume("stack.tif").values, "lbp")


def with_channels(call):
    def prepare(count):
        images = [np.dstack([np.roll(tile, k) for k in range(count)]) for tile in tiles(6, 448)[0]]
        return lambda: call(images)

    return Limit(16, 17, prepare)


def stretched(descriptor):
    def prepare(ratio):
        ((volume,),) = smoothed_noise(128)
        return lambda: texdesc.describe_volume(volume, descriptor, spacing=(ratio, 1, 1))

    return Limit(100, 101, prepare)


LIMITS = {
    "RAMBP's window": parameter("rambp", "window", 101, 103),
    "RAMBP's window, on floats": on_image(
        lambda x, side: texdesc.rambp(np.sqrt(x, dtype=float), window=side), 101, 103
    ),
    "RAMBP's max_window": parameter("rambp", "max_window", 21, 23),
    "RAMBP's radius": parameter("rambp", "radius", 256, 257),
    "LPQ's window": parameter("lpq", "window", 21, 23),
    "VZ-Patch's window": parameter("vz_patch", "window", 21, 23),
    "LBP's radius": parameter("lbp", "radius", 256, 257),
    "MRELBP's radius": parameter("mrelbp", "radius", 20, 22),
    "radii": parameter("clbp", "radii", range(1, 65), range(1, 66)),
    "n_points": parameter("lbp", "n_points", 254, 255, method="uniform"),
    "n_points, as a pattern": on_image(lambda image, n_points: texdesc.lbp(image, n_points, 8, "ror"), 64, 65),
    "n_points of CLBP's ri": on_image(lambda image, n_points: texdesc.clbp(image, n_points, mapping="ri"), 20, 21),
    "n_points of NTLBP": parameter("ntlbp", "n_points", 100, 102),
    "n_points of SSLBP": parameter("sslbp", "n_points", 30, 31),
    "BRINT's arc": parameter("brint", "arc", 32, 33),
    "bins of describe": parameter("lbp", "n_points", 16, 17),
    "bins of histogram": on_image(texdesc.histogram, 2**24, 2**24 + 1),
    "GLCM's levels": parameter("glcm", "levels", 256, 257),
    "a grid of cells": by_side(lambda image: describe(image, "lbp", cell_size=4), 5792, 5796),
    "a grid of cells, GLCM": by_side(lambda image: describe(image, "glcm", cell_size=8), 8192, 37_080),
    "a grid of cells, robust": by_side(lambda image: describe(image, cell_size=4), 2656, 2660),
    "dense_features": by_side(lambda image: texdesc.dense_features(image, "lbp", step=1), 1448, 1449),
    "dense_features, robust": by_side(texdesc.dense_features, 5312, 5320),
    "segment's pixels": by_side(lambda image: texdesc.segment(image, 5), 11_585, 11_586),
    "segment's regions": on_image(texdesc.segment, 64, 65, side=4096),
    "channels of the classifier": with_channels(lambda images: texdesc.TextureClassifier().fit(images, [0, 1, 2] * 2)),
    "channels of the detector": with_channels(lambda images: texdesc.DefectDetector().fit(images)),
    "channels of segment": with_channels(lambda images: texdesc.segment(images[0], 2, channel_axis=-1)),
    "a TIFF stack": Limit(2048, 2049, stack_file),
    "spacing, LBP": stretched("lbp"),
    "spacing, GLCM": stretched("glcm"),
    "an image file": Limit(13_228, 13_229, image_file),
    "blur": on_image(noise.gaussian_blur, 1000, 1001),
    "a streak": on_image(lambda image, length: noise.motion_blur(image, length, angle=30), 256, 257),
}


def _attempt(name, value):
    """The seconds of the call, and what stopped it."""
    call = LIMITS[name].prepare(value)
    start = time.perf_counter()
    try:
        call()
        outcome = "done"
    except (ValueError, MemoryError) as error:
        outcome = "OUT OF MEMORY" if isinstance(error, MemoryError) else "refused"
    return f"{outcome} in {time.perf_counter() - start:.2f} s"


def _row(name):
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        at = _attempt(name, LIMITS[name].at)
        peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**20
        return [name, at, f"{peak:.1f} GiB", _attempt(name, LIMITS[name].past)]


def main(words):
    names = [name for name in LIMITS if not words or any(word in name for word in words)]
    print(table(["limit", "at it", "peak memory", "past it"], []), end="")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for row in pool.map(_row, names):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
