"""Timing a call, and timing a job beside its peer."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import tifffile
from PIL import Image
from threadpoolctl import threadpool_limits

from . import jobs, recipes

# One thread, and the bytecode that an installed package has.
_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
_MODELS = {"classifier.npz": jobs.classifier, "detector.npz": jobs.detector}


class Race(NamedTuple):
    """In seconds."""

    ours: float
    peer: float


def seconds(call, *args, **options):
    """The least time of as many calls as fit in a quarter of a second. A quick call runs at least three times."""
    times = []
    while sum(times[1:]) < 0.25 or len(times) < (3 if times[-1] < 0.5 else 2):
        start = time.perf_counter()
        call(*args, **options)
        times.append(time.perf_counter() - start)
    return min(times)


def race(job, size, interfaces=None):
    """The times of a job through each interface. The command's peer is a script that reads the same files."""
    inputs = job.inputs[size]()
    calls = {name: call for name, call in job.calls.items() if interfaces is None or name in interfaces}
    races = {}
    if calls:
        with threadpool_limits(1):
            peer = seconds(job.recipe, *inputs)
            races = {name: Race(seconds(call, *inputs), peer) for name, call in calls.items()}
    if job.command and (interfaces is None or "command" in interfaces):
        races["command"] = _race_of_commands(job, inputs)
    return races


def _race_of_commands(job, inputs):
    folders = [str(i) for i in range(len(inputs))]
    with tempfile.TemporaryDirectory() as scratch:
        for folder, images in zip(folders, inputs, strict=True):
            _write(Path(scratch, folder), images)
        for name in _MODELS.keys() & job.command.split():
            _MODELS[name]().save(Path(scratch, name))
        ours = ["-m", "texdesc", *job.command.split(), "--workers", "1"]
        peer = [recipes.__file__, job.recipe.__name__, *folders]
        options = {"cwd": scratch, "env": os.environ | _ENVIRONMENT, "check": True, "capture_output": True}
        return Race(*(seconds(subprocess.run, [sys.executable, *line], **options) for line in (ours, peer)))


def _write(folder, images):
    for i, (image, label) in enumerate(zip(images, recipes.classes_of(images), strict=True)):
        (own := folder / str(label)).mkdir(parents=True, exist_ok=True)
        if image.ndim == 3:
            tifffile.imwrite(own / f"{i}.tif", image)
        else:
            Image.fromarray(image).save(own / f"{i}.png", compress_level=1)
