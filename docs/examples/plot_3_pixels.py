"""
Classifying pixels from strokes
===============================

Five strokes on one photograph train a model, which then gets a turned, darker and noisy copy.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data

from texdesc import PixelClassifier, noise

coins = data.coins()
strokes = np.zeros(coins.shape, int)
strokes[51:54, 35:55] = strokes[124:127, 195:215] = strokes[261:264, 160:185] = 1
strokes[87:90, 20:360] = strokes[20:290, 74:77] = 2
model = PixelClassifier().fit([coins], [strokes])

other = noise.salt_and_pepper(coins[::-1, ::-1] // 2, 0.1, rng=0)
panels = {
    "strokes": (coins, strokes),
    "the same image": (coins, model.predict(coins)),
    "turned, darker and noisy": (other, model.predict(other)),
}
figure, axes = plt.subplots(1, 3, figsize=(12, 3.5), layout="constrained", subplot_kw={"xticks": [], "yticks": []})
for ax, (title, (image, labels)) in zip(axes, panels.items(), strict=True):
    ax.imshow(image, cmap="gray", vmin=0, vmax=255)
    tints = np.where(labels > 0, 3.0 - labels, np.nan)
    ax.imshow(tints, cmap="tab10", vmin=0.5, vmax=10.5, alpha=1 if labels is strokes else 0.4, interpolation="nearest")
    ax.set_title(title)
plt.show()
