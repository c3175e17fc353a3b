"""
Segmenting a mosaic
===================

``cell_size`` gives a vector for each cell of a grid. Classifying them segments the image, here through 40% salt
and pepper and from clean training cells.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data

from texdesc import describe, describe_many, knn_classify, noise

photographs = [data.brick(), data.grass(), data.gravel()]
train = describe_many([photograph[:256] for photograph in photographs], cell_size=32)
labels = np.repeat(range(3), train.shape[1] * train.shape[2])

y, x = np.ogrid[:256, :512]
truth = np.where(np.hypot(y - 128, x - 256) < 105, 0, np.where(x < 256, 1, 2))
mosaic = noise.salt_and_pepper(np.choose(truth, [photograph[256:] for photograph in photographs]), 0.4, rng=0)

grid = describe(mosaic, cell_size=32)
classes = knn_classify(train.reshape(len(labels), -1), labels, grid.reshape(-1, grid.shape[-1]), k=5)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 2.9), layout="constrained")
left.imshow(mosaic, cmap="gray")
right.imshow(classes.reshape(grid.shape[:2]), extent=(0, 512, 256, 0), cmap="Set2", vmax=7)
right.contour(truth, [0.5, 1.5], colors="black", linewidths=1)
for ax, title in ((left, "mosaic"), (right, "class of each cell, and the true borders")):
    ax.set(title=title, xticks=[], yticks=[])
plt.show()
