"""
The stages of RAMBP
===================

At 40% salt and pepper, RAMBP marks the clean pixels, replaces each corrupted one by a median of its clean
neighbours, and compares that with eight medians further out.
"""

import matplotlib.pyplot as plt
from skimage import data

from texdesc import noise, plot

plot.stages(noise.salt_and_pepper(data.brick()[:96, :96], 0.4, rng=0))
plt.show()
