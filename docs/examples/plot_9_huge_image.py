"""
A huge image
============

:mod:`texdesc.dask` works chunk by chunk, so the image is never in memory as a whole. This one is made lazily. Yours
might come from ``texdesc.dask.from_file`` or ``dask.array.from_zarr``.
"""

import dask.array as da
import matplotlib.pyplot as plt
import numpy as np
from skimage import data

import texdesc

photographs = [da.from_array(load()) for load in (data.brick, data.grass, data.gravel)]
layout = np.random.default_rng(0).integers(0, 3, (16, 24))
scene = da.block([[photographs[kind] for kind in row] for row in layout]).rechunk(2048)

grid = texdesc.dask.describe(scene, "lbp", method="uniform", cell_size=128).compute()
likeness = texdesc.chi2_distance(grid.reshape(-1, 10), texdesc.describe(data.brick(), "lbp", method="uniform"))
detail = texdesc.dask.map_codes(texdesc.lbp, scene, method="uniform")[1980:2120, 1980:2120].compute()

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), width_ratios=(1.6, 1), layout="constrained")
figure.colorbar(left.imshow(likeness.reshape(grid.shape[:2])), label="χ² distance from brick")
left.set(title=f"{scene.shape[0]:,} × {scene.shape[1]:,} pixels, by cell", xticks=[], yticks=[])
right.imshow(detail, cmap="gray")
right.set(title="codes where four chunks meet", xticks=[], yticks=[])
plt.show()
