"""
Retrieval
=========

Noisy queries search a database of clean patches.
"""

import matplotlib.pyplot as plt

from texdesc import describe_many, noise, plot, precision_recall, retrieve
from texdesc.datasets import load_demo

demo = load_demo()
database, labels = [demo.images[i] for i in demo.train], demo.labels[demo.train]
queries = [noise.salt_and_pepper(demo.images[i], 0.6, rng=i) for i in demo.test]

curves = {}
for name in ("lbp", "rambp", "robust"):
    distances, indices = retrieve(describe_many(database, name), describe_many(queries, name), k=48)
    curves[name] = precision_recall(indices, labels, demo.labels[demo.test])

plot.matches(queries[70], database, distances[70, :5], indices[70, :5], labels=labels)
plt.show()

# %%
plot.precision_recall(curves)
plt.show()
