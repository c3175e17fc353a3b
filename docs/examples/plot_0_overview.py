"""
Four jobs at a glance
=====================

Classifying, segmenting, finding defects and measuring, each in a call or two.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data, filters, measure, segmentation

from texdesc import DefectDetector, TextureClassifier, noise, regions_table, segment

photographs = {"brick": data.brick(), "grass": data.grass(), "gravel": data.gravel()}
figure, axes = plt.subplots(1, 4, figsize=(12, 3.4), layout="constrained", subplot_kw={"xticks": [], "yticks": []})

tiles = [photograph[:128, x : x + 128] for photograph in photographs.values() for x in range(0, 512, 128)]
model = TextureClassifier().fit(tiles, np.repeat(list(photographs), 4))
query = noise.salt_and_pepper(data.brick()[300:460, 100:260], 0.7, rng=0)
axes[0].imshow(query, cmap="gray")
axes[0].set_title(f"classify: {model.predict([query])[0]}, at 70% noise")

y, x = np.ogrid[:384, :384]
truth = np.where(np.hypot(y - 192, x - 192) < 105, 0, np.where(x + 20 * np.sin(y / 25) < 192, 1, 2))
mosaic = np.choose(truth, [photograph[:384, :384] for photograph in photographs.values()])
axes[1].imshow(mosaic, cmap="gray")
axes[1].contour(segment(mosaic, 3), [1.5, 2.5], colors="yellow", linewidths=1.5)
axes[1].set_title("segment")

detector = DefectDetector().fit([data.gravel()[y : y + 128, x : x + 128] for y in (0, 128) for x in range(0, 512, 128)])
flawed = data.gravel()[290:490, 150:350].copy()
flawed[120:123, 30:110] = flawed[40:47, 150:157] = 0
axes[2].imshow(flawed, cmap="gray")
axes[2].contour(detector.score_map(flawed), [detector.threshold_], colors="red", linewidths=1.5)
axes[2].set_title("find defects")

coins = data.coins()[:, 70:373]
labels = measure.label(segmentation.watershed(filters.sobel(coins), (coins < 30) + 2 * (coins > 150)) == 2)
contrasts = np.append(np.nan, regions_table(coins, labels, "glcm")["glcm_contrast"])
axes[3].imshow(coins, cmap="gray")
axes[3].imshow(contrasts[labels], alpha=0.6, vmax=40)
axes[3].set_title("measure objects")
plt.show()
