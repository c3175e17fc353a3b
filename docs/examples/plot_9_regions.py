"""
Features of regions
===================

:func:`texdesc.describe_regions` describes each region of a label image from its own pixels alone. Here the
regions are irregular, the gaps between them are NaN, and the training patches are plain squares.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage
from skimage import data

from texdesc import describe_many, describe_regions, knn_classify
from texdesc.datasets import load_demo

demo = load_demo()  # It trains on the upper halves of the photographs, so the scene uses the lower ones.
train = describe_many([demo.images[i] for i in demo.train])

rng, (y, x) = np.random.default_rng(1), np.ogrid[:256, :512]
seeds = np.mgrid[64:256:128, 50:512:103].reshape(2, -1).T + rng.integers(-30, 30, (10, 2))
label_image = 1 + np.argmin([np.hypot(y - row, x - column) for row, column in seeds], axis=0)
label_image[ndimage.morphological_gradient(label_image, 5) > 0] = 0
scene = np.choose(label_image % 3, [data.brick()[256:], data.grass()[256:], data.gravel()[256:]])
scene = np.where(label_image > 0, scene, np.nan)

labels, features = describe_regions(scene, label_image)
classes = knn_classify(train, demo.labels[demo.train], features)

figure, ax = plt.subplots(figsize=(8, 4), layout="constrained")
ax.imshow(scene, cmap="gray")
for label, name in zip(labels, classes, strict=True):
    row, column = ndimage.center_of_mass(label_image == label)
    ax.text(column, row, name, ha="center", va="center", bbox={"facecolor": "white", "edgecolor": "none"})
ax.set_axis_off()
plt.show()
