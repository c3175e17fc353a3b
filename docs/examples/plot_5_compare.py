"""
Comparing descriptors, yours included
=====================================

Any function from an image to a histogram can stand beside the built-in descriptors.
"""

import matplotlib.pyplot as plt
import numpy as np

from texdesc import evaluate, plot
from texdesc.datasets import load_demo


def grey_levels(image):
    return np.bincount(image.ravel() // 8, minlength=32) / image.size


degradations = {"salt_and_pepper": [0, 0.2, 0.4, 0.6, 0.8], "gaussian_noise": [0, 10, 20, 40]}
table = evaluate(load_demo(), ["robust", "rambp", "lbp", grey_levels], degradations, repeats=3)
plot.accuracy_by_level(table)
plt.show()
