"""
Measuring objects
=================

Each coin gets a row of co-occurrence features. The finely engraved ones have the most contrast.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage
from skimage import data, filters, segmentation

from texdesc import regions_table

coins = data.coins()
is_coin = segmentation.watershed(filters.sobel(coins), (coins < 30) + 2 * (coins > 150)) == 2
labels, _ = ndimage.label(ndimage.binary_erosion(ndimage.binary_fill_holes(is_coin), iterations=3))
table = regions_table(coins, labels, "glcm")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
left.imshow(coins, cmap="gray")
left.imshow(np.append(np.nan, table["glcm_contrast"])[labels], alpha=0.6)
left.set(xticks=[], yticks=[])
right.scatter(table["area"], table["glcm_contrast"], c=table["glcm_contrast"], edgecolors="grey")
right.set(xlabel="area", ylabel="glcm_contrast")
plt.show()
