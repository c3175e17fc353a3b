"""The peak memory of texdesc.dask.describe on files far larger than a cap on its process.

python -m benchmarks.speed.beyond_memory [--write]

It writes up to 10 GiB to the temporary folder. The cap is Linux's limit on a process's data.
"""

import math
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dask.array as da
import numpy as np
import tifffile
import zarr
from skimage.data import gravel

import texdesc

from ..markdown import place, table

CAP = 2**30
TILE = np.tile(gravel(), (2, 2))
#: The descriptor, the source, and its size in GiB.
JOBS = [("lbp", source, size) for source in ("TIFF", "Zarr", "computed") for size in (1, 10)]
JOBS += [("robust", "TIFF", 0.25), ("robust", "TIFF", 1)]


def computed(size):
    n_chunks = round(math.sqrt(size * 2**30) / len(TILE))
    return da.map_blocks(lambda: TILE.copy(), chunks=((len(TILE),) * n_chunks,) * 2, meta=TILE[:0, :0])


def write(source, size, path):
    image = computed(size)
    if source == "TIFF":
        rows = np.tile(TILE, (1, image.numblocks[1]))
        tifffile.imwrite(
            path,
            (rows.tobytes() for _ in image.chunks[0]),
            shape=image.shape,
            dtype="u1",
            rowsperstrip=len(TILE),
            bigtiff=True,
        )
    elif source == "Zarr":
        image.store(zarr.open_array(path, mode="w", shape=image.shape, chunks=TILE.shape, dtype="u1"), lock=False)


def measure(descriptor, source, size, path):
    """In a process of its own."""
    texdesc.describe(TILE, descriptor)  # Compiling is not the job.
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    opening = {"TIFF": texdesc.dask.from_file, "Zarr": zarr.open_array, "computed": lambda _: computed(float(size))}
    start = time.perf_counter()
    texdesc.dask.describe(opening[source](path), descriptor).compute(num_workers=2)
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    print(int(peak.split()[1]) // 1024, f"{time.perf_counter() - start:.0f}")


def main():
    rows = []
    for descriptor, source, size in JOBS:
        with tempfile.TemporaryDirectory() as folder:
            write(source, size, path := f"{folder}/image")
            command = [sys.executable, "-m", __spec__.name, descriptor, source, str(size), path]
            rows.append([descriptor, source, size, *subprocess.check_output(command, text=True).split()])
            print(rows[-1], flush=True)
    if "--write" in sys.argv:
        place("beyond_memory", table(["descriptor", "source", "GiB", "peak MiB", "seconds"], rows))


if __name__ == "__main__":
    measure(*sys.argv[1:]) if len(sys.argv) > 2 else main()
