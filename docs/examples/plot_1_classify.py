"""
Classifying degraded images
===========================

The classifier sees the four corners of each of three photographs. The last query of each row is of none of them.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data

from texdesc import TextureClassifier, noise

brick, grass, gravel = data.brick(), data.grass(), data.gravel()
corners = [(0, 0), (0, 384), (384, 0), (384, 384)]
tiles = [photograph[y : y + 128, x : x + 128] for photograph in (brick, grass, gravel) for y, x in corners]
model = TextureClassifier().fit(tiles, np.repeat(["brick", "grass", "gravel"], 4))

unseen = np.s_[300:428, 200:328]
queries = {
    "brick, 85% salt and pepper": noise.salt_and_pepper(brick[unseen], 0.85, rng=0),
    "grass, noise of σ = 40": noise.gaussian_noise(grass[unseen], 40, rng=0),
    "gravel, blur of σ = 2": noise.gaussian_blur(gravel[unseen], 2),
    "grass, in a frame": np.pad(grass[unseen], 8),
    "handwriting": data.text()[:128, :128],
    "brick, turned by 30°": noise.rotate(brick[300:475, 200:375], 30),
    "grass, from further away": noise.rescale(grass[150:362, 150:362], 0.6),
    "gravel, from nearer": noise.rescale(gravel[300:372, 200:272], 1.8),
    "brick, lit from one side": (brick[unseen] * np.linspace(0.4, 1, 128)).astype(np.uint8),
    "only noise": noise.gaussian_noise(np.full((128, 128), 128, np.uint8), 40, rng=0),
}
report = model.report(list(queries.values()))

figure, axes = plt.subplots(2, 5, figsize=(11, 5.4), layout="constrained", subplot_kw={"xticks": [], "yticks": []})
for i, (ax, (title, image)) in enumerate(zip(axes.flat, queries.items(), strict=True)):
    ax.imshow(image, cmap="gray", vmin=0, vmax=255)
    ax.set_title(title, fontsize="medium")
    guess = f"{report['label'][i]}, {report['confidence'][i]:.0%}"
    answer = guess if report["is_known"][i] else f"unknown ({guess})"
    ax.set_xlabel(answer, fontsize="large", fontweight="bold")
plt.show()
