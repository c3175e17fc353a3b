"""
Classifying degraded images
===========================

The classifier sees four clean tiles of each of three textures. The last query is of none of them.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data

from texdesc import TextureClassifier, noise

brick, grass, gravel = data.brick(), data.grass(), data.gravel()
tiles = [photograph[:128, x : x + 128] for photograph in (brick, grass, gravel) for x in range(0, 512, 128)]
model = TextureClassifier().fit(tiles, np.repeat(["brick", "grass", "gravel"], 4))

unseen = np.s_[300:428, 200:328]
queries = {
    "gravel, 85% salt and pepper": noise.salt_and_pepper(gravel[unseen], 0.85, rng=0),
    "grass, noise of σ = 40": noise.gaussian_noise(grass[unseen], 40, rng=0),
    "brick, blur of σ = 2": noise.gaussian_blur(brick[unseen], 2),
    "grass, in a frame": np.pad(grass[unseen], 8),
    "handwriting": data.text()[:128, :128],
}
report = model.report(list(queries.values()))

figure, axes = plt.subplots(1, 5, figsize=(11, 2.8), layout="constrained", subplot_kw={"xticks": [], "yticks": []})
for i, (title, image) in enumerate(queries.items()):
    axes[i].imshow(image, cmap="gray", vmin=0, vmax=255)
    axes[i].set_title(title, fontsize="medium")
    answer = f"{report['label'][i]}, {report['confidence'][i]:.0%}" if report["is_known"][i] else "unknown"
    axes[i].set_xlabel(answer, fontsize="large", fontweight="bold")
plt.show()
