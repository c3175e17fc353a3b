"""
The stages of the robust descriptor
===================================

A noisy, blurred image on its way to a vector. The stages are the methods of :class:`texdesc.descriptors.Robust`.
"""

import itertools

import matplotlib.pyplot as plt
import numpy as np
from scipy.ndimage import gaussian_filter
from skimage import data

from texdesc import describe, noise, restore
from texdesc.descriptors import Robust

blurred = noise.gaussian_blur(data.gravel()[:128, :128], 1.2)
damaged = noise.salt_and_pepper(noise.gaussian_noise(blurred, 15, rng=0), 0.3, rng=1)
repaired = restore(damaged)
plain = Robust().denoise(repaired.astype(np.float32)[None], np.array([15.0**2]))[0]
scales = [plain, *(gaussian_filter(plain, sigma) for sigma in (1, 2, 4))]
balanced = sum((finer - coarser) / (finer - coarser).std() for finer, coarser in itertools.pairwise(scales))

figure, axes = plt.subplots(1, 5, figsize=(12, 2.7), layout="constrained", subplot_kw={"xticks": [], "yticks": []})
stages = {"input": damaged, "1. repair": repaired, "2. denoise: plain copy": plain, "3. balanced copy": balanced}
for ax, (title, image) in zip(axes, stages.items(), strict=False):
    ax.imshow(image, cmap="gray")
    ax.set_title(title)
    ax.text(1.02, 0.5, "→", transform=ax.transAxes, va="center", fontsize="xx-large")
axes[4].stairs(np.sqrt(describe(damaged)), fill=True)
axes[4].set(title="4. measure both", box_aspect=1)
plt.show()
