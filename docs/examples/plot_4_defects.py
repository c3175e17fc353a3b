"""
Finding defects
===============

The detector sees twelve good tiles of gravel. A score above 1, within the red line, is a defect.
"""

import matplotlib.pyplot as plt
from skimage import data

from texdesc import DefectDetector, noise

gravel = data.gravel()
detector = DefectDetector().fit([gravel[y : y + 128, x : x + 128] for y in (0, 128, 256) for x in range(0, 512, 128)])

good = gravel[384:, 128:256]
images = {name: good.copy() for name in ("good", "a scratch", "a speck in the corner", "a smear")}
images["a scratch"][60:63, 30:100] = 0
images["a speck in the corner"][-7:, -7:] = 0
images["a smear"][20:60, 60:100] = noise.gaussian_blur(good, 3)[20:60, 60:100]

figure, axes = plt.subplots(2, 4, figsize=(10, 4.9), layout="constrained", subplot_kw={"xticks": [], "yticks": []})
for (name, image), (above, below) in zip(images.items(), axes.T, strict=True):
    scores = detector.score_map(image)
    above.imshow(image, cmap="gray", vmin=0, vmax=255)
    above.set_title(f"{name}: {scores.max():.1f}")
    heat = below.imshow(scores, cmap="magma", vmin=0, vmax=3)
    if scores.max() > detector.threshold_:
        above.contour(scores, [detector.threshold_], colors="red", linewidths=1.5)
figure.colorbar(heat, ax=axes[1], label="score")
plt.show()
