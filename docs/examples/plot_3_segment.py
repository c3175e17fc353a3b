"""
Segmenting a mosaic
===================

Through 30% salt and pepper, from the number of textures or from a scribble on each.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data

from texdesc import noise, segment

y, x = np.ogrid[:384, :512]
truth = np.where(np.hypot(y - 192, x - 256) < 120, 0, np.where(x + 25 * np.sin(y / 20) < 256, 1, 2))
mosaic = noise.salt_and_pepper(
    np.choose(truth, [load()[:384] for load in (data.brick, data.grass, data.gravel)]), 0.3, rng=0
)
markers = np.zeros(mosaic.shape, int)
markers[190:195, 210:300], markers[150:240, 60:65], markers[150:240, 450:455] = 1, 2, 3

figure, axes = plt.subplots(1, 3, figsize=(12, 3.4), layout="constrained", subplot_kw={"xticks": [], "yticks": []})
results = {"mosaic": None, "segment(mosaic, 3)": segment(mosaic, 3), "from scribbles": segment(mosaic, markers=markers)}
for ax, (title, labels) in zip(axes, results.items(), strict=True):
    ax.imshow(mosaic, cmap="gray")
    ax.set_title(title)
    if labels is not None:
        ax.imshow(labels, cmap="tab10", vmin=0.5, vmax=10.5, alpha=0.55, interpolation="nearest")
axes[2].imshow(np.where(markers > 0, 1, np.nan), cmap="gray", vmin=0)
plt.show()
