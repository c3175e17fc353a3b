"""
What the robust descriptor sees
===============================

:func:`texdesc.restore` fills in impulses without being told their kind or density. The titles give each image's
χ² distance from the clean brick. For scale, the last panel is another texture.
"""

import matplotlib.pyplot as plt
from skimage import data

from texdesc import chi2_distance, describe, noise, restore

brick = data.brick()[:160, :160]
images = {
    "clean": brick,
    "50% salt and pepper": noise.salt_and_pepper(brick, 0.5, rng=0),
    "90% salt and pepper": noise.salt_and_pepper(brick, 0.9, rng=0),
    "30% random impulses": noise.random_impulse(brick, 0.3, rng=0),
    "gravel": data.gravel()[:160, :160],
}

figure, axes = plt.subplots(2, 5, figsize=(10, 4.5), layout="constrained", subplot_kw={"xticks": [], "yticks": []})
for (name, image), (above, below) in zip(images.items(), axes.T, strict=True):
    above.imshow(image, cmap="gray", vmin=0, vmax=255)
    above.set_title(f"{name}\nχ² = {chi2_distance(describe(image), describe(brick)):.3f}", fontsize="medium")
    below.imshow(restore(image), cmap="gray", vmin=0, vmax=255)
axes[0, 0].set_ylabel("input")
axes[1, 0].set_ylabel("restored")
plt.show()
